#pragma once

#include "core/linalg/matrix.h"

namespace whylm {

// The multipliers m >= 0 that minimise m'Gm / 2 + m'slacks, by Lawson and Hanson's active sets.
// With G = AA' and slacks = Ax, the point nearest to x at which A's rows are all at least zero is
// x + A'm. The rows should have unit length, and a slack above -`tolerance` counts as met.
Vector cone_multipliers(MatrixIn gram, const Vector& slacks, double tolerance);

}  // namespace whylm
