#pragma once

#include <cmath>

#include "core/linalg/matrix.h"

// The rows under study, as features from which each column can be predicted.
namespace whylm {

// Fits are made from this many rows at most, and judge all the others.
constexpr Index kMostFitted = 1500;

// Fewer values than this say nothing of another.
constexpr Index kFewestRows = 5;

// A column is predicted from at most this many features.
constexpr Index kMostWitnesses = 12;

// In robust standard deviations. A feature beyond this has no say in a fit.
constexpr double kWild = 6;

// A column's values in robust standard deviations, as they are or in logs. The log turns into a
// line below its knee, so that it takes zeros and negative values too.
class Scale {
 public:
  Scale() = default;
  Scale(const Vector& values, bool logged);

  double operator()(double x) const { return (bent(x) - centre_) / spread_; }
  double slope(double x) const { return 1 / (spread_ * (knee_ > 0 ? std::hypot(x, knee_) : 1)); }
  double spread() const { return spread_; }

 private:
  double bent(double x) const { return knee_ > 0 ? std::asinh(x / knee_) : x; }

  double knee_ = 0;
  double centre_ = 0;
  double spread_ = 1;
};

struct Witness {
  Index column;
  Scale scale;
  bool indicator;
  Vector values;  // NaN at a gap
};

// Another value for one cell of a row.
struct Cell {
  Index column = -1;
  double value = 0;
};

class Table {
 public:
  // The column `prediction` is the model's own, so it may speak only of `response`. Either may be
  // -1. Fits are made from the `fitted` rows.
  Table(MatrixIn values, Indices fitted, Index response, Index prediction);

  Index rows() const { return values_.rows(); }
  Index response() const { return response_; }
  const Indices& fitted() const { return fitted_; }
  const Indices& sample() const { return sample_; }
  double value(Index row, Index column) const { return values_(row, column); }
  Vector column(Index j) const { return {values_.column(j), values_.column(j) + rows()}; }
  const Witness& feature(Index k) const { return features_[k]; }
  double feature_value(Index k, Index row, const Cell& changed) const;

  // The features of other columns that best predict `target`, which stands for `column`.
  Indices witnesses(Index column, const Vector& target) const;

 private:
  Vector clipped(const Vector& values) const;

  Matrix values_;
  Indices fitted_;
  Indices sample_;
  Index response_;
  Index prediction_;
  std::vector<Witness> features_;
  std::vector<Vector> clipped_;
  Matrix correlations_;
};

// The rows with a value so far from its column, among the `fitted` rows, that it would bend a fit.
Indices wild_rows(MatrixIn values, const Indices& fitted);

// The finite values in some rows.
Vector known_values(const Vector& values, const Indices& rows);

}  // namespace whylm
