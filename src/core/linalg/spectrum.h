#pragma once

#include "core/linalg/matrix.h"

namespace whylm {

struct Spectrum {
  Vector values;  // increasing
  Matrix vectors;
};

Spectrum symmetric_spectrum(MatrixIn matrix);

// The largest singular value of an upper triangle: to rounding error up to 200 columns, and to
// about three digits beyond, where more would cost as much as the fit.
double triangle_norm(MatrixIn upper);

}  // namespace whylm
