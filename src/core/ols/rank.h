#pragma once

#include "core/linalg/factor.h"

namespace whylm {

// Norms of the columns as the user gave them, and after their shifts.
struct ColumnScales {
  Vector raw;
  Vector shifted;
};

// One column regressed on the kept columns before it.
struct Regression {
  Vector projections;
  Vector slopes;
  double residual;
  double noise;  // the residual that rounding alone could leave

  bool dependent() const { return residual <= noise; }
};

// Keeps each of the first `width` columns, in order, unless it depends on those kept before it.
//
// Column j is dependent when its residual is within the rounding error of x_j - sum b_k x_k.
// That error is proportional to each |b_k| times the norm of x_k, so units cancel.
class RankDecision {
 public:
  RankDecision(const TriangularFactor& factor, Index width, const ColumnScales& scales,
               double rows);

  const Indices& kept() const { return kept_; }
  Matrix& triangle() { return triangle_; }
  Matrix& inverse() { return inverse_; }

  // For any column of the factor.
  Regression regress(Index j) const;

 private:
  void sweep(Index width, double rows, const std::vector<bool>& known_dependent);
  Index first_missed_dependency() const;
  const TriangularFactor& factor() const { return reduced_.width() > 0 ? reduced_ : original_; }

  const TriangularFactor& original_;
  TriangularFactor reduced_;  // a copy, made when the first column is eliminated
  Vector noise_;
  Indices kept_;
  Matrix triangle_;
  Matrix inverse_;
};

}  // namespace whylm
