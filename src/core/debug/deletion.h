#pragma once

#include "core/linalg/design.h"
#include "core/linalg/triangle.h"

// The exact effects of deleting training rows. Rows are in orthonormal coordinates q = x R^-1.
namespace whylm {

// out(i, t) = -w_i (q_i . targets[, t]) e_i / (1 - h_i). For a row with leverage one it is zero if
// the target does not rest on that row, and otherwise `missing`.
void deletion_changes(const Design& design, const Triangle& triangle, const double* residuals,
                      const double* weights, MatrixIn targets, double missing, MatrixOut out);

// The positions of the `count` largest of sign * values, largest first and ties in their order.
// NaN is never chosen.
Indices largest_values(MatrixIn values, double sign, Index count);

// Deletes rows one at a time, each time the one that raises the target most given those before,
// until it has risen by more than `needed`. Gives nothing if `most` rows are not enough.
// `rows` has a column per candidate, and it and `residuals` carry the roots of the weights.
Indices greedy_deletion(MatrixIn rows, Vector residuals, const Vector& target, double needed,
                        Index most);

// The jackknife+ half-widths: for each row q of `targets`, the rank-th smallest over i of
// sizes[i] - q . shifts[i, ], and then of sizes[i] + q . shifts[i, ]. Ranks start at zero.
void jackknife_quantiles(MatrixIn shifts, const double* sizes, MatrixIn targets, Index rank,
                         MatrixOut out);

}  // namespace whylm
