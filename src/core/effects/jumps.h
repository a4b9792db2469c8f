#pragma once

#include "core/linalg/matrix.h"

// Sharp steps and special values of one variable, which smooth shapes miss.
namespace whylm {

// Residuals, summed within bins of a variable.
struct BinnedMisses {
  Vector counts;
  Vector weights;
  Vector totals;   // of weight times residual
  Vector squares;  // of weight times its square
};

// A bin runs from its one of the rising `starts` to the next. Missing values are left out.
BinnedMisses bin_misses(const double* x, const Vector& starts, const double* weights,
                        const Vector& residuals);

// What the model already has for the variable: its shapes at each bin, and their slopes' penalties.
struct KnownShapes {
  MatrixIn columns;
  Vector slopes;
  Vector penalties;
};

// The bins from `begin` to just before `end` are raised by `height`. A step runs to the last bin.
struct Jump {
  Index begin;
  Index end;
  double height;
};

// Forward selection among all steps and short runs of bins, with the known shapes fitted again for
// each. The k-th of m candidates must gain `price` + 2 log(m / k) in chi-squared, which holds the
// share of false ones steady.
std::vector<Jump> find_jumps(const BinnedMisses& misses, const KnownShapes& known, double noise,
                             double price, Index most);

}  // namespace whylm
