#pragma once

#include "core/linalg/design.h"

namespace whylm {

// The upper triangle R with R'R = X'X, for all the rows X folded in so far.
class TriangularFactor {
 public:
  explicit TriangularFactor(Index width = 0);
  explicit TriangularFactor(MatrixIn upper);

  Index width() const { return width_; }
  double* row(Index i) { return entries_.data() + i * stride_; }
  const double* row(Index i) const { return entries_.data() + i * stride_; }

  // Destroys the tile.
  void fold(TileView tile, TileFeed* feed) { kernels().fold(row(0), tile, 0, width_, feed); }
  void merge(const TriangularFactor& other);

  // Rotates row j into the rows below it. What remains is the factor without column j.
  void eliminate(Index j);

  void copy_to(MatrixOut upper) const;

 private:
  Index width_;
  Index stride_;
  Vector entries_;  // row-major
};

// Each row's level of a factor, from 1, and the columns' means by level. Null if there are none.
struct LevelMeans {
  const int* codes = nullptr;
  MatrixIn means{};
};

// The factor of the design less those means, by reflections of all its rows.
TriangularFactor factorise_rows(const Design& design, const double* weights, LevelMeans levels);

}  // namespace whylm
