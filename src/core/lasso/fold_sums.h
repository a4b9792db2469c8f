#pragma once

#include "core/linalg/products.h"

namespace whylm {

// For each fold, the sums [1, X, y]'W[1, X, y] over its rows. Each row is read once. The codes
// are ignored if there is one fold.
std::vector<Matrix> sums_by_fold(const Design& design, const double* weights, Groups folds);

// The sum of all the matrices but one. Subtracting it from the total would leave its rounding.
Matrix sum_without(const std::vector<MatrixIn>& matrices, Index left_out);

}  // namespace whylm
