#pragma once

#include "core/linalg/tile.h"

namespace whylm {

// A matrix that can grow, keeping its entries. Its storage is padded for the kernels.
class GrowingMatrix {
 public:
  // It expects never to need more than `most` rows.
  explicit GrowingMatrix(Index most) : most_(most) {}

  void reserve(Index rows, Index columns);
  double* column(Index j) { return values_.column(j); }
  const double* column(Index j) const { return values_.column(j); }
  double& operator()(Index i, Index j) { return values_(i, j); }
  MatrixIn in() const { return values_.in(); }

 private:
  Index most_;
  Matrix values_;
};

// The upper triangle R with R'R = A, kept current as A gains and loses rows and columns.
//
// A column that depends on earlier ones gets a tiny pivot. Solutions then run far along the null
// direction, which is what a line search needs to find the variable that should leave.
class UpdatedCholesky {
 public:
  explicit UpdatedCholesky(Index most) : upper_(most + kRowPadding) {}

  Index size() const { return size_; }
  void clear() { size_ = 0; }

  // entry(i, j) gives A for i <= j. A right side b is half solved on the way, and kept.
  void extend(Index new_size, const std::function<double(Index, Index)>& entry,
              const double* right_side = nullptr);
  // Also removes that entry of b.
  void remove(Index position);
  // A^-1 b, if the last extension was given b.
  Vector solution() const;
  // x = A^-1 x
  void solve(double* x) const;
  Matrix triangle() const;

 private:
  void append_band(Index end, Index last);
  void solve_panel(Index top, Index bottom, Index first, Index last);

  Index size_ = 0;
  GrowingMatrix upper_;  // R, and then the column R^-T b
};

// For a positive semi-definite A, columns B that span A's range and have B'AB = I. A pivot of
// `negligible` or less counts as zero.
Matrix whitening_basis(MatrixIn a, double negligible);

}  // namespace whylm
