#pragma once

#include "core/repair/line.h"
#include "core/repair/noise.h"
#include "core/repair/table.h"

namespace whylm {

// What one account expects of a cell, on its own scale.
struct Expectation {
  double mean = 0;
  double spread = 1;  // in units of the noise
};

// A robust regression of one column, as it is or in logs, on the rest of its row or on nothing.
// Each row is predicted without itself.
class Regression {
 public:
  Regression() = default;
  // `values` has NaN where a row has no say, and `step` is the width that they are rounded to.
  Regression(const Table& table, Index column, const Vector& values, bool logged, bool conditional,
             double step);

  Expectation expect(Index row) const { return expected_.empty() ? Expectation{} : expected_[row]; }
  Expectation expect(Index row, const Cell& changed) const;
  double density(Expectation at, double x) const;
  double far_density(Expectation at, double x) const;
  double z(Expectation at, double x) const { return noise_.z(residual(at, x)); }
  const Noise& noise() const { return noise_; }
  double residual(Expectation at, double x) const { return (scale_(x) - at.mean) / at.spread; }
  const Scale& scale() const { return scale_; }

 private:
  Vector solve(const Matrix& x, const Vector& y, const Vector& weights);
  Vector robust_weights(const Matrix& x, const Vector& y, double least);
  Expectation predict(Index row, const Cell& changed, double* leverage = nullptr) const;
  void fit_spread(const Indices& rows, const Vector& target);
  double relative_spread(double mean) const;

  const Table* table_ = nullptr;
  Scale scale_;
  Indices witnesses_;
  Vector slopes_;  // the intercept comes first
  Matrix root_;    // the upper Cholesky factor of the weighted sums of products
  double noise_size_ = 1;
  // The log of the spread follows the mean in a line, between two limits.
  double spread_slope_ = 0;
  std::array<double, 2> mean_limits_{};
  Noise noise_;
  std::vector<Expectation> expected_;
};

}  // namespace whylm
