#pragma once

#include "core/mixed/sums.h"

namespace whylm {

// For each factor, a square matrix whose product with its transpose is the covariance of a level's
// effects, over the noise's variance.
using Scales = std::vector<Matrix>;

// The Cholesky factor of the penalised least-squares problem, whose random effects are the scales
// times standard normal ones.
class MixedFactor {
 public:
  MixedFactor(const MixedSums& sums, Scales scales);

  // Of the random effects' part of the factor, squared.
  double log_determinant() const { return log_determinant_; }

  // The tail's triangle, once the random effects are eliminated.
  Matrix tail_triangle() const;

  // The random effects, and then the fixed ones.
  Vector effects() const;

  // The variance of each row's prediction error, less the noise and over the noise's variance.
  // `fixed` has the tail's first columns.
  Vector row_variances(const std::vector<Grouping>& groupings, MatrixIn fixed) const;

 private:
  // Its rows, once they are multiplied by the scale and divided by their own triangle.
  struct Node {
    const double* values;
    const Index* links;
    Index width;
    Index count;
    Index stride;
    double at(Index row, Index column) const { return values[row * stride + column]; }
  };

  Node node(Index factor, Index level) const;
  void eliminate(Index factor, Index level, Matrix& dense);
  void subtract_links(const Node& own, Matrix& dense);
  // x = S'x or x = Sx, for the dense factors' scales S and entries `stride` apart.
  void scale_dense(double* x, Index stride, bool transposed) const;
  Matrix dense_covariance() const;

  const MixedSums& sums_;
  const MixedLayout& layout_;
  Scales scales_;
  Vector values_;
  Matrix triangle_;
  double log_determinant_ = 0;
};

}  // namespace whylm
