#pragma once

#include <cstdint>
#include <functional>

#include "core/glm/pass.h"

// A fixed number of scoring steps, in which rows that fit badly may count for less. The tools fit
// their own models by it. It differs from the descent in that its objective moves.
namespace whylm {

// For each row, at a prior weight of one.
struct Scoring {
  Vector weights;
  Vector residuals;  // working ones
  Vector deviances;
};

// Empty for least squares, whose working response is the response.
using RowFamily = std::function<Scoring(const Vector& eta)>;

RowFamily compiled_family(Family family, const double* y);

// How a row's miss at the last step sets its share of its weight.
enum class Downweighting : std::uint8_t {
  kNone,
  kHuber,
  kHuberThenTukey,  // Tukey's weights cut off what is still far away once Huber's have settled
  kLabelNoise,      // by the chance that the row's class was recorded rightly
  kWildOnly         // from the first step, and only far out
};

struct Reweighting {
  RowFamily family;
  Observations data;
  const double* included;  // each row's greatest share, or null for ones
  Downweighting rule;
  double lowest;  // limits of the linear predictor
  double highest;
  double least_spread;  // of the deviance residuals
};

// Of least squares. A row that cannot be used has zeros.
struct WorkingProblem {
  Vector response;
  Vector weights;
};

WorkingProblem working_problem(const Reweighting& rows, const Vector& eta, Index columns, int step);

struct Reweighted {
  WorkingProblem problem;  // the last one that was solved
  Vector eta;
};

using Solve = std::function<Vector(const WorkingProblem&)>;

Reweighted reweight(const Design& design, const Reweighting& rows, Vector eta, int steps,
                    const Solve& solve);

// The standard deviation of Gaussian noise with the same median size. NaNs are left out.
double robust_sd(const Vector& misses);

}  // namespace whylm
