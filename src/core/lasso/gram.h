#pragma once

#include <optional>

#include "core/lasso/features.h"
#include "core/linalg/cholesky.h"

namespace whylm {

// The products among the columns of some wide features. Those of one feature share no row. It is
// empty for one feature in least squares, whose coordinates are orthonormal.
struct LevelProducts {
  struct Cell {
    Index first;
    Index second;
    double value;
  };
  Vector squares;
  std::vector<Cell> cells;  // for each pair of columns that share a row
};

// The products among the coordinates of a growing set of features. Those among wide features may be
// kept for their columns, where they are sparse, and applied through the features' bases.
class Gram {
 public:
  // out[k] is the product of column j with columns[k].
  using Products = std::function<void(Index j, const Indices& columns, double* out)>;

  explicit Gram(const Features& features) : features_(features), dense_(features.width()) {}

  Index size() const { return length(slot_); }
  bool has_levels() const { return !wide_.empty(); }
  bool has_orthonormal_levels() const { return has_levels() && levels_.squares.empty(); }
  // Whether the coordinate is one of those whose products are applied.
  bool is_level(Index k) const { return slot_[k] < 0; }
  // Roughly, for one call of times().
  double operations() const;

  // `levels` are those of all the wide features, and may be given only to the first addition. The
  // lists that `products` gets then start with their columns.
  void add(const Indices& features, const Products& products, std::optional<LevelProducts> levels);
  // Keeps the matrix's storage.
  void clear();

  // The first call for two levels spells all of them out.
  double entry(Index i, Index j);
  // For a level it is only near.
  double diagonal(Index k) const { return diagonal_[k]; }
  // At least the curvature of a feature's own block, in any direction.
  double bound(Index feature, Index at) const;

  Vector times(const Vector& values) const;
  // out += the `count` columns from `at`, which are one feature's, times `values`.
  void add_columns(Index at, Index count, const double* values, double* out) const;
  // One entry of times(), for a coordinate that is no level.
  double row_times(Index k, const Vector& values) const {
    return kernels().dot(dense_.column(slot_[k]), 0, values.data(), size());
  }

 private:
  struct Block {
    Index feature;
    Index at;  // of its first coordinate
  };

  void fill(const Block& block, const Products& products);
  void add_level_diagonal();
  void add_level_times(const Vector& values, double* out) const;

  const Features& features_;
  std::vector<Block> wide_;
  std::vector<Block> narrow_;
  Indices columns_;  // of the wide features, and then the narrow
  Indices slot_;     // each coordinate's column of `dense_`, or -1
  Indices owners_;   // the coordinate of each slot
  GrowingMatrix dense_;
  Vector diagonal_;
  LevelProducts levels_;
  Matrix spelled_;
};

}  // namespace whylm
