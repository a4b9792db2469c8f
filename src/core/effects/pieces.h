#pragma once

#include "core/linalg/matrix.h"

namespace whylm {

// The last knot at or below x, or the first. It has no branch that depends on the data.
inline Index knot_below(const Vector& knots, double x) {
  Index first = 0;
  for (Index count = length(knots); count > 1; count -= count / 2) {
    first += knots[first + count / 2] <= x ? count / 2 : 0;
  }
  return first;
}

// Row i of `out` is the table's row at x[i]: straight between the rising `knots`, and flat beyond
// them. The table has a row for each knot, and a last one for a missing x.
void interpolate(const double* x, const Vector& knots, MatrixIn table, MatrixOut out);

}  // namespace whylm
