#pragma once

#include "core/linalg/products.h"

namespace whylm {

// The design is [X, y], and each column of `residuals` combines its columns into residuals e. For
// each of those in turn, `out` gets a column per column x of X, with each group's sum of w e x.
// Null weights are all one.
void cluster_scores(const Design& design, MatrixIn residuals, Groups groups, const double* weights,
                    MatrixOut out);

}  // namespace whylm
