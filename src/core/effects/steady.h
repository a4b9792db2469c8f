#pragma once

#include "core/glm/reweighted.h"

namespace whylm {

// As reweight(), for columns so flexible that a step may overshoot. A row that is predicted almost
// surely has no weight, and nothing stops it from being thrown to the wrong side. Such a step is
// taken again, with the curvature that each row met on the way. Halving it would not do, since
// `eta` need not lie in the columns' span.
Reweighted reweight_steadily(const Design& design, const Reweighting& rows, Vector eta, int steps,
                             const Solve& solve);

}  // namespace whylm
