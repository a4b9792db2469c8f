#include "core/lasso/moments.h"

namespace whylm {
namespace {

class SumMoments final : public Moments {
 public:
  SumMoments(MatrixIn sums, const Vector& shift, MatrixIn held_out, bool intercept)
      : Moments(sums.rows - 2, intercept),
        sums_(sums),
        held_out_(held_out),
        weight_(sums(0, 0)),
        multipliers_(sums.rows) {
    for (Index j = 0; j <= width(); ++j) {
      const double square = sums(j + 1, j + 1) / weight_;
      means_[j] = sums(j + 1, 0) / weight_;
      const double variance = square - means_[j] * means_[j];
      const double noise = 1e-13 * square + std::pow(kConstantSpread * shift[j + 1], 2);
      variances_[j] = variance > noise ? variance : 0;
    }
  }

  void products(Index j, const Indices& columns, double* out) override {
    const double* sums = sums_.column(j + 1) + 1;
    for (Index k = 0; k < length(columns); ++k) {
      out[k] = sums[columns[k]] / weight_ - centre(j) * centre(columns[k]);
    }
  }

  void set_coefficients(const SparseCoefficients& coefficients) override {
    std::fill(multipliers_.begin(), multipliers_.end(), 0.0);
    multipliers_.front() = -centre(width());
    multipliers_.back() = 1;
    for (Index k = 0; k < length(coefficients.columns); ++k) {
      multipliers_[coefficients.columns[k] + 1] = -coefficients.values[k];
      multipliers_.front() += coefficients.values[k] * centre(coefficients.columns[k]);
    }
  }

  void gradient(const Indices& columns, double* out) const override {
    const double mean_residual = residual_product(sums_, 0) / weight_;
    for (Index k = 0; k < length(columns); ++k) {
      out[k] = residual_product(sums_, columns[k] + 1) / weight_ -
               centre(columns[k]) * mean_residual;
    }
  }

  double held_out_error() const override {
    double squares = 0;
    for (Index j = 0; j < held_out_.columns; ++j) {
      if (multipliers_[j] != 0) squares += multipliers_[j] * residual_product(held_out_, j);
    }
    return std::max(squares, 0.0) / held_out_(0, 0);
  }

 private:
  double residual_product(MatrixIn sums, Index j) const {
    return kernels().dot(sums.column(j), 0, multipliers_.data(), sums.rows);
  }

  MatrixIn sums_;
  MatrixIn held_out_;
  double weight_;
  Vector multipliers_;  // the residual is [1, X, y] times these
};

}  // namespace

std::unique_ptr<Moments> moments_of_sums(MatrixIn sums, const Vector& shift, MatrixIn held_out,
                                         bool intercept) {
  return std::make_unique<SumMoments>(sums, shift, held_out, intercept);
}

}  // namespace whylm
