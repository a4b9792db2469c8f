#pragma once

#include "core/linalg/design.h"

// Iterative refinement. The gradient X'W(y - Xb) is computed with about 32 digits from the
// unshifted data, and the triangular factor turns it into a correction.
namespace whylm {

using CompensatedVector = std::vector<Compensated>;

// For the design [X, y]: X'We, followed by e'We. Given `residuals`, it writes e there instead.
CompensatedVector residual_gradient(const Design& design, const double* weights,
                                    const CompensatedVector& coefficients, double* residuals);

void add_compensated(CompensatedVector& into, const CompensatedVector& from);

struct Refinement {
  CompensatedVector coefficients;
  double shifted_intercept;
  double residual_squares;
};

// `shift` has an entry per column of X, then one for y. If any is not zero, X starts with the
// constant.
Refinement refine(MatrixIn triangle, const Vector& shift, CompensatedVector coefficients,
                  const CompensatedVector& gradient);

}  // namespace whylm
