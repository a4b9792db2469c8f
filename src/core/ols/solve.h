#pragma once

#include "core/linalg/factor.h"

namespace whylm {

// The factor of the columns [X, constant, y], each less its shift. A model with an intercept has
// the constant first, as part of X, instead. One without has no shifts.
struct LeastSquaresProblem {
  TriangularFactor factor;
  Vector shift;
  bool intercept;
  double rows;
};

// "Shifted" quantities belong to the shifted columns. Only the intercept's entry differs.
struct LeastSquaresSolution {
  Indices kept;                 // columns of X that do not depend on earlier ones
  Matrix triangle;              // their factor, shifted
  Matrix root;                  // the inverse of their factor, unshifted: (X'X)^-1 = root root'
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

LeastSquaresSolution solve_least_squares(const LeastSquaresProblem& problem);

}  // namespace whylm
