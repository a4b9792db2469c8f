#include "core/effects/ridge.h"

#include "core/linalg/cholesky.h"
#include "core/linalg/triangle.h"

namespace whylm {

Ridge solve_ridge(MatrixIn gram, const Vector& totals, const Vector& penalties) {
  const Index size = gram.columns;
  UpdatedCholesky factor(size);
  factor.extend(size, [&](Index i, Index j) { return gram(i, j) + (i == j ? penalties[j] : 0); });
  Ridge ridge{factor.triangle(), totals, {}};
  factor.solve(ridge.slopes.data());
  ridge.variances = row_squares(Triangle(ridge.triangle.in()).inverse().in());
  return ridge;
}

}  // namespace whylm
