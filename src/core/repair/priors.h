#pragma once

// How often sound columns of real tables do each odd thing. The chances of the faults themselves
// come with the repairs that R proposes.
namespace whylm::priors {

// Rows per column that an account is due before any is seen.
constexpr double kOtherScale = 0.3;  // a value that suits only logs, or only the plain scale
constexpr double kUnrelated = 0.15;  // a usual value that does not suit its row
constexpr double kFar = 0.05;        // a value in a far tail
constexpr double kLeap = 0.01;       // a value that leaps beyond all the others
constexpr double kNearZero = 0.05;   // an amount anywhere between zero and the others
constexpr double kRepeat = 1;        // a value that repeats another

// The share of amounts near zero that are just zero.
constexpr double kJustZero = 0.3;

// Where no other value is negative, one is this much rarer than its distance implies.
constexpr double kLoneNegative = 0.25;

// Many columns end at a limit, so a value beyond all the others is this much rarer than its
// distance implies.
constexpr double kBeyondOthers = 0.3;

// The chance that a row with one odd cell has another.
constexpr double kOddAgain = 0.05;

// Columns with a second population that the other numbers of its rows do not show, and those in
// which a label does show it.
constexpr double kSecondPopulation = 0.03;
constexpr double kLabelledPopulation = 0.3;

// Such a population lies about this many standard deviations off, with a Cauchy tail.
constexpr double kPopulationShift = 3;

// Columns with a pile of true zeros, with a pile at one given limit, and with a heap anywhere.
constexpr double kZeros = 0.2;
constexpr double kLimit = 0.008;
constexpr double kHeap = 0.2;

// A limit is this much rarer below zero, if no other value is.
constexpr double kNegativeLimit = 0.02;

// Most piles adjoin the other values. This share lies apart, as hours of work do.
constexpr double kPileApart = 0.03;

}  // namespace whylm::priors
