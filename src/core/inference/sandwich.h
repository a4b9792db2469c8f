#pragma once

#include "core/linalg/design.h"
#include "core/linalg/triangle.h"

// Variances in the coordinates q = x R^-1, where the design's columns are orthonormal. There the
// bread of a sandwich is the identity, and an ill-conditioned design costs no extra digits.
namespace whylm {

// A row with leverage this close to one is fitted exactly, and its residual shows nothing.
constexpr double kLeverageOne = 1 - 1e-10;

TileView fill_whitened(const Design& design, const Triangle& triangle, Rows rows, Tile& tile);
// out[i] is the dot product of row i of a with row i of b.
void row_dots(Tile& a, Tile& b, Index width, Index rows, double* out);
void whiten_rows(const Design& design, const Triangle& triangle, MatrixOut out);

// out = q'q for each row, or q' meat q when `meat` is given.
void row_variances(const Design& design, const Triangle& triangle, MatrixIn meat, double* out);

struct Meat {
  Matrix sum;
  Indices exact_rows;  // those with leverage one, which the sum leaves out
};

// The sum of (w e)^2 q q' / (1 - h)^power over the rows.
Meat independent_meat(const Design& design, const Triangle& triangle, const double* residuals,
                      const double* weights, int power);

// The sum of q q' over the rows, each of which holds one cluster's total score.
Matrix cluster_meat(const Design& totals, const Triangle& triangle);

// Newey and West's estimate with Bartlett weights, where `scores` is w e.
Matrix serial_meat(const Design& design, const Triangle& triangle, const double* scores, Index lag);

}  // namespace whylm
