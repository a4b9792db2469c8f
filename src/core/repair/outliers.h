#pragma once

#include "core/linalg/matrix.h"

namespace whylm {

// For k = 1 to `most`, the p-value of the gap below the k largest of some finite values. It is
// twice the smaller of two chances: that k lie so far out, and that they do given the next one. The
// tail is Student's or lognormal, averaged over the shapes and scales that the other values allow.
// A gap that is plainly no evidence gets one.
Vector gap_p_values(Vector values, Index most);

}  // namespace whylm
