#pragma once

#include "core/repair/digits.h"
#include "core/repair/regression.h"

namespace whylm {

// The innocent accounts of a column's values, mixed in the shares that its other rows support:
// it follows the rest of its row, as it is or in logs; it is usual for the column but unrelated to
// the row; it lies in a far tail; it leaps beyond the rest; it is an amount near zero; or it
// repeats another value, as zeros, bands and counts do.
class ColumnModel {
 public:
  ColumnModel() = default;
  // `values` stands for the table's `column`, and may have been mended.
  ColumnModel(const Table& table, Index column, Vector values);

  // The density of `x` in a row, without the account of repeated values.
  double density(Index row, double x) const { return smooth_density(row, x, {}, kRepeat); }
  // A repair must make a value ordinary, so far tails do not speak for it.
  double ordinary_density(Index row, double x, const Cell& changed = {}) const {
    return smooth_density(row, x, changed, kFar);
  }
  // The probability that a row records just `x`. In a row that is `odd` already, a far or
  // unrelated value is no great surprise.
  double mass(Index row, double x, const Cell& changed = {}, bool odd = false) const;

  // The same for a value that a repair would give it, which repeats another only if it is zero.
  double mended_mass(Index row, double x, const Cell& changed = {}) const;

  double value(Index row) const { return values_[row]; }
  // Whether a row has a say in the fits, and is not part of a pile at the column's end.
  bool is_spread(Index row) const { return std::isfinite(values_[row]) && values_[row] != pile_; }
  Index repeats(double x) const;
  Index negatives() const { return negatives_; }
  const Digits& digits() const { return digits_; }
  // On the scale that suits the column better: its regression on the row, and on nothing.
  const Regression& given_row() const { return fits_[better_given_]; }
  const Regression& alone() const { return fits_[better_alone_]; }
  const Regression& given_row(bool logged) const { return fits_[logged ? kGivenInLogs : kGiven]; }
  const Regression& alone(bool logged) const { return fits_[logged ? kAloneInLogs : kAlone]; }

 private:
  enum Account {
    kGiven,
    kGivenInLogs,
    kAlone,
    kAloneInLogs,
    kFar,
    kLeap,
    kNearZero,
    kRepeat,
    kAccounts
  };
  using Parts = std::array<double, kAccounts>;

  // The third value from one end of the column, and the mean step of those before it.
  struct End {
    double edge = kInfinity;
    double reach = 1;
  };

  void find_pile();
  void find_ends();
  double leap_factor(Index side, Expectation at, double x) const;
  void choose_scales(const Table& table);
  void fit_shares(const Table& table);
  Parts densities(Index row, double x, const Cell& changed) const;
  double smooth_density(Index row, double x, const Cell& changed, Index used) const;
  bool is_beyond_others(Index row, double x) const;
  double width(Index row, double x) const;
  Parts masses(Index row, double x, Parts parts) const;
  Parts shares(Index row) const;

  Vector values_;
  Vector sorted_;
  Index distinct_ = 0;
  Index negatives_ = 0;
  double pile_ = kNotANumber;
  std::array<End, 2> ends_;
  double small_ = 0;  // the lower edge, as it is
  Digits digits_;
  std::array<Regression, kFar> fits_;
  Index better_given_ = kGiven;
  Index better_alone_ = kAlone;
  Parts counts_{};           // of the fitted rows, under each account
  std::vector<Parts> own_;   // each row's part in those, after that of a row with none
  std::vector<int> places_;  // of the rows in `own_`
  std::vector<bool> fitted_;
  std::vector<bool> sampled_;
};

}  // namespace whylm
