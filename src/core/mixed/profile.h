#pragma once

#include "core/mixed/factor.h"

// The likelihood of a mixed model, with its fixed effects and its noise profiled out.
namespace whylm {

// A free entry of a factor's scale. It is `unit` times the hyperbolic sine of its parameter, which
// makes the deviance smooth through zero, and nearly straight for a large variance.
struct ScaleEntry {
  Index factor;
  Index row;
  Index column;
  double unit;
};

struct MixedProblem {
  MixedSums sums;
  std::vector<ScaleEntry> entries;
  double rows;
  bool restricted;

  Scales scales(const Vector& parameters) const;
};

struct MixedEstimate {
  Vector parameters;  // empty if no maximum was found
  double deviance = 0;
  // For Satterthwaite's degrees of freedom: the Hessian of half the deviance, and the slope of the
  // fixed effects' covariance in each parameter.
  Matrix information;
  std::vector<Matrix> slopes;
};

MixedEstimate maximise_profile(const MixedProblem& problem);

}  // namespace whylm
