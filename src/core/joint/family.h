#pragma once

#include <memory>

#include "core/linalg/tile.h"

namespace whylm {

// A row's log density as a function of several linear predictors, with its slopes and curvatures in
// them. A further parameter, such as a log scale, is a predictor that is the same in every row.
// An object works on one tile of rows at a time.
class JointFamily {
 public:
  explicit JointFamily(Index predictors, bool keeps_curvatures = true)
      : eta(kTileRows, predictors),
        scores(kTileRows, predictors),
        curvatures_(keeps_curvatures ? kTileRows : 0, predictors * predictors) {}
  virtual ~JointFamily() = default;

  // From `eta`, fills in the rest. A density is not finite where the predictors are not allowed.
  virtual void evaluate(const double* y, Index rows) = 0;

  // Minus the second derivative in predictors a <= b, or null if that is always zero.
  virtual const double* curvature(Index a, Index b, Index /*rows*/) {
    return curvatures_.column(a * eta.columns() + b);
  }

  Matrix eta;
  Matrix scores;
  std::array<double, kTileRows> log_densities{};

 protected:
  double& curvature_at(Index row, Index a, Index b) {
    return curvatures_(row, a * eta.columns() + b);
  }

 private:
  Matrix curvatures_;
};

using FamilyPointer = std::unique_ptr<JointFamily>;

// Predictors: the log mean, and for the last two the log of theta or of the shape. The Poisson's
// and the negative binomial's may be `truncated` to counts above zero.
FamilyPointer poisson_family(bool truncated);
FamilyPointer negative_binomial_family(bool truncated);
FamilyPointer gamma_family();

// Those of the `amount`, and then the log odds that the response is not zero.
FamilyPointer two_part_family(FamilyPointer amount);

// The mean, and the log of the standard deviation.
FamilyPointer censored_family(double lower, double upper);

// The latent mean, and the thresholds above and below the row's class, from 1 to `classes`.
FamilyPointer ordinal_family(Index classes);

// The log odds of each later class against the first.
FamilyPointer multinomial_family(Index classes);

// The log of the logistic function at x, with the function at x and at -x.
struct Logistic {
  explicit Logistic(double x) {
    const double odds = std::exp(-std::abs(x));
    const double likely = 1 / (1 + odds);
    p = x > 0 ? likely : odds * likely;
    q = x > 0 ? odds * likely : likely;
    log_p = std::min(x, 0.0) - std::log1p(odds);
  }
  double log_p;
  double p;
  double q;
};

}  // namespace whylm
