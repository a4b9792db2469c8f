#pragma once

#include "core/linalg/level_factor.h"

namespace whylm {

// Norms of the columns as the user gave them, and after their shifts.
struct ColumnScales {
  Vector raw;
  Vector shifted;
};

// The rounding error that each column of a factor may hold.
Vector rounding_noise(const ColumnScales& scales, double rows);

// One column regressed on the kept columns before it.
struct ColumnFit {
  Vector projections;
  Vector slopes;
  double residual;
  double noise;  // the residual that rounding alone could leave

  bool dependent() const { return residual <= noise; }
};

// Keeps each of the lead's columns, in order, unless it depends on those kept before it.
//
// Column j is dependent when its residual is within the rounding error of x_j - sum b_k x_k.
// That error is proportional to each |b_k| times the norm of x_k, so units cancel.
class RankDecision {
 public:
  // `upper` is the `factor` expanded. The kept columns' triangle and its inverse are left at the
  // start of its lead and of `inverse`, with as many rows as columns.
  RankDecision(const LevelFactor& factor, SplitTriangle upper, const ColumnScales& scales,
               double rows, MatrixOut inverse);

  const Indices& kept() const { return kept_; }
  MatrixOut inverse() const { return inverse_; }

  // For any column of the factor.
  ColumnFit regress(Index j) const;

 private:
  void sweep(const LevelFactor& factor, double rows, const std::vector<bool>& known_dependent);
  bool is_empty(Index j) const;
  Index first_missed_dependency() const;
  double entry(Index i, Index j) const {
    return reduced_.width() > 0 ? reduced_.row(i)[j] : original_.column(j)[i];
  }
  MatrixIn triangle() const { return {triangle_.data, triangle_.rows, triangle_.columns}; }

  SplitTriangle original_;
  TriangularFactor reduced_;  // a copy, made when the first column is eliminated
  Vector noise_;
  Indices kept_;
  MatrixOut triangle_;
  MatrixOut inverse_;
};

}  // namespace whylm
