#pragma once

#include "core/linalg/design.h"

namespace whylm {

// For each column of `targets`, the `count` nearest rows of the design, nearest first. Column j's
// differences are multiplied by scales[j].
Indices nearest_rows(const Design& design, const Vector& scales, MatrixIn targets, Index count);

}  // namespace whylm
