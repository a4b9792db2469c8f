#pragma once

#include "core/linalg/matrix.h"

// Lets the effect of one column bend.
namespace whylm {

// A basis of the natural cubic splines that are zero at the first knot, in one column fewer than
// there are `knots`. These rise, and the outer two span `x` and are not repeated.
void natural_splines(const double* x, const Vector& knots, MatrixOut out);

}  // namespace whylm
