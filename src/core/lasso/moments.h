#pragma once

#include <memory>

#include "core/linalg/design.h"

namespace whylm {

// Coefficients of the columns that are not zero.
struct SparseCoefficients {
  Indices columns;
  Vector values;
};

// The rows of a design [1, X, y], whose column numbers count within X.
struct WeightedRows {
  explicit WeightedRows(const Design& given) : design(given), weights(given.rows()) {
    for (Index j = 0; j + 1 < design.width(); ++j) {
      parts.push_back(column(j).is(Part::Kind::kSparse) ? column(j).parts.front() : Part());
    }
  }

  const Design& design;
  Vector weights;           // sum to one, and are zero for rows that are held out
  std::vector<Part> parts;  // of the sparse columns: side by side, since a sweep empties the caches

  Index count() const { return design.rows(); }
  const Column& column(Index j) const { return design.column(j + 1); }
  const Part* sparse(Index j) const {
    return parts[j].kind == Part::Kind::kSparse ? &parts[j] : nullptr;
  }
  Index entries(Index j) const { return sparse(j) != nullptr ? sparse(j)->size : count(); }
};

// What the lasso needs to know of the data [1, X, y]: weighted means of products, centred if the
// model has an intercept. Column numbers count within X, and y is column width().
class Moments {
 public:
  virtual ~Moments() = default;

  bool has_intercept() const { return intercept_; }
  Index width() const { return length(means_) - 1; }
  double mean(Index j) const { return means_[j]; }
  // Zero for a column that is constant to within rounding error.
  double variance(Index j) const { return variances_[j]; }
  double centre(Index j) const { return intercept_ ? means_[j] : 0; }
  double mean_square(Index j) const {
    return variances_[j] + (intercept_ ? 0 : means_[j] * means_[j]);
  }

  // Null if only sums are known.
  virtual const WeightedRows* rows() const { return nullptr; }
  // out[k] is the mean product of column j with columns[k].
  virtual void products(Index j, const Indices& columns, double* out) = 0;
  // out(s, k) is the mean product of columns[k] with the residuals of solutions[s].
  virtual Matrix gradients(const std::vector<SparseCoefficients>& solutions,
                           const Indices& columns) const = 0;
  virtual double held_out_error(const SparseCoefficients& solution) const = 0;

 protected:
  Moments(Index width, bool intercept)
      : intercept_(intercept), means_(width + 1), variances_(width + 1) {}

  bool intercept_;
  Vector means_;
  Vector variances_;
};

// From the sums [1, X, y]'W[1, X, y], whose columns had `shift` subtracted. This suits tall data.
// `held_out` holds the same sums for other rows, or is null. Both must outlive the result.
std::unique_ptr<Moments> moments_of_sums(MatrixIn sums, const Vector& shift, MatrixIn held_out,
                                         bool intercept);

// From the rows of the design [1, X, y], which is read on demand. This suits wide or sparse data.
// Rows whose code in `folds` equals `fold` are held out; `folds` may be null.
std::unique_ptr<Moments> moments_of_rows(const Design& design, const double* weights,
                                         const int* folds, int fold, bool intercept);

// Some compilers leave std::pow(x, 2) as a slow call.
constexpr double squared(double x) { return x * x; }

// Rounding error relative to a column's size, below which its spread is no information.
constexpr double kConstantSpread = 16 * kEpsilon;

}  // namespace whylm
