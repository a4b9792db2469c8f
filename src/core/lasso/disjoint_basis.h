#pragma once

#include "core/lasso/moments.h"

namespace whylm {

// An orthonormal basis for columns that share no row, such as a factor's indicators, which takes
// one step per column to apply. Once scaled, their centred products are I - uu'. A reflection
// turns u into the last coordinate, which alone needs stretching, or dropping if it has no spread.
class DisjointBasis {
 public:
  // Whether the `count` columns from `first` are known to share no row.
  static bool suits(const Moments& moments, Index first, Index count);
  // A mean square of `negligible` or less, after scaling, counts as zero.
  DisjointBasis(const Moments& moments, Index first, Index count, double negligible);

  Index rank() const { return rank_; }
  void to_coordinates(const double* by_column, double* out) const;
  void to_columns(const double* coordinates, double* out) const;

  // For the coordinates' products under other weights, which give the columns these `squares`:
  // their diagonal, but for the reflection's small part in it, and a bound on their eigenvalues.
  void rough_diagonal(const double* squares, double* out) const;
  double bound(const double* squares) const;

 private:
  Index rank_ = 0;
  Indices live_;   // the columns that vary: one for each coordinate, before any is dropped
  Vector scales_;  // by column
  Vector mirror_;  // v, by column, for the reflection I - vv'
  Vector scaled_mirror_;
  double stretch_ = 1;
  double mean_squares_ = 0;  // the sum of the coordinates' squared means, before centring
  // If the columns are dependent: the combination that is zero, and how to find a vector's share.
  Vector null_;
  Vector null_share_;
};

}  // namespace whylm
