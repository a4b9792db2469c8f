#pragma once

#include "core/platform/types.h"

namespace whylm {

struct ResidualMoments {
  double skew;
  double kurtosis;  // 3 for a Gaussian
  double durbin_watson;
  double jarque_bera;
  double omnibus;  // D'Agostino and Pearson's K^2; NaN below eight rows
};

ResidualMoments describe_residuals(const double* residuals, Index count);

}  // namespace whylm
