#pragma once

#include <optional>

#include "core/linalg/level_factor.h"

namespace whylm {

// The factor of the columns [X, constant, y], each less its shift. A model with an intercept has
// the constant first, as part of X, instead. One without has no shifts.
struct LeastSquaresProblem {
  LevelFactor factor;
  Vector shift;
  bool intercept;
  double rows;

  Index width() const { return factor.width() - (intercept ? 1 : 2); }  // of X
  Index constant() const { return intercept ? 0 : width(); }
};

// "Shifted" quantities belong to the shifted columns. Only the intercept's entry differs.
struct LeastSquaresSolution {
  Indices kept;                 // columns of X that do not depend on earlier ones
  Vector effects;               // Q'y, shifted
  Vector shifted_coefficients;  // for the kept columns, as are the next two
  Vector coefficients;
  Vector constant;    // with no intercept, a combination that equals 1 in every row, or empty
  Matrix null_space;  // X null_space = 0, with one column per dropped column
  Vector means;       // of the columns of X, then y
  Vector spreads;     // their standard deviations, with divisor total_weight
  double total_weight = 0;
  double residual_squares = 0;
  bool exact = false;   // y depends on X to within rounding error
  Vector column_norms;  // of the kept columns
  // The factor by which cancellation magnifies rounding error: among the columns, and at worst.
  double conditioning = 0;
  double amplification = 0;
};

// The two large results go straight to the caller's storage, which is square and as wide as X.
// Each starts with a matrix as wide as `kept`: their shifted factor, and the inverse of their
// unshifted one, for which (X'X)^-1 = root root'.
LeastSquaresSolution solve_least_squares(const LeastSquaresProblem& problem, MatrixOut triangle,
                                         MatrixOut root);

// The same without those two, in time linear in the levels of a wide factor. There is no result
// unless it has one, and solve_least_squares() would surely drop only levels with no weight.
std::optional<LeastSquaresSolution> solve_without_triangle(const LeastSquaresProblem& problem);

}  // namespace whylm
