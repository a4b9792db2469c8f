#pragma once

#include "core/linalg/design.h"

// What terms would add to a weighted least-squares fit, without fitting them.
namespace whylm {

// R'R is X'WX with its diagonal enlarged by the share `ridge`. Null weights are all one.
struct LeastSquaresFit {
  const Design& design;
  MatrixIn triangle;
  const double* weights;
  const double* residuals;
  double ridge;
};

struct TermGains {
  Vector squares;  // by which each term alone would cut the residual sum of squares
  Vector ranks;    // how many of its columns are new
};

// `terms` has their columns side by side, and `widths` says how many each one has.
TermGains term_gains(const LeastSquaresFit& fit, const Design& terms, const Vector& widths);

}  // namespace whylm
