#pragma once

#include "core/lasso/disjoint_basis.h"

namespace whylm {

// From this many coordinates, iterating costs less than a Cholesky factor.
constexpr Index kWideRank = 128;

// Feature f owns the columns from starts[f] up to starts[f + 1], and enters or leaves whole.
struct Penalty {
  Indices starts;
  Vector factors;  // zero leaves a feature unpenalised, and infinity excludes it
  double alpha;
  bool standardise;
};

// The features in the coordinates where they are penalised. A single column is scaled. Several are
// made orthonormal, so that the penalty depends on their span and not on their coding.
class Features {
 public:
  // The ridge part is divided by `response_scale`. If that is zero, no feature can enter.
  // With `free_intercept` there is a last, unpenalised feature, whose column is moments.width().
  Features(Moments& moments, const Penalty& penalty, double response_scale, bool free_intercept);

  Index count() const { return length(ranks_); }
  Index width() const { return starts_.back(); }  // in columns
  Index first_column(Index f) const { return starts_[f]; }
  Index columns(Index f) const { return starts_[f + 1] - starts_[f]; }
  // The number of coordinates: zero for a feature that can never enter.
  Index rank(Index f) const { return ranks_[f]; }
  // Whether it has many columns that share no row, as a factor's levels do.
  bool is_wide(Index f) const { return ranks_[f] >= kWideRank && disjoint_[f] != nullptr; }
  const DisjointBasis& disjoint_basis(Index f) const { return *disjoint_[f]; }
  // Multiples of lambda: of the norm of the coordinates, and of half its square.
  double lasso_weight(Index f) const { return lasso_weights_[f]; }
  double ridge_weight(Index f) const { return ridge_weights_[f]; }
  bool is_penalised(Index f) const { return lasso_weights_[f] + ridge_weights_[f] > 0; }
  // Of each of the feature's coordinates' columns, which are orthogonal.
  double mean_square(Index f) const { return mean_squares_[f]; }
  double norm(Index f, const double* coordinates) const {
    if (rank(f) == 1) return std::abs(*coordinates);
    return std::sqrt(kernels().dot(coordinates, 0, coordinates, rank(f)));
  }
  // The largest spread of a coordinate's column.
  double largest_scale() const { return largest_scale_; }

  void append_columns(Index f, Indices& out) const;
  Indices columns_of(const Indices& features) const;
  // Turns products with a feature's columns into products with its coordinates.
  void to_coordinates(Index f, const double* by_column, double* out) const;
  // Turns a feature's coordinates into coefficients of its columns.
  void to_columns(Index f, const double* coordinates, double* out) const;
  // What both of those multiply by, for a feature of one column that can enter.
  double scale(Index f) const { return bases_[offsets_[f]]; }

 private:
  Index add_group_basis(Moments& moments, Index f);
  void add_intercept();

  Indices starts_;
  Indices ranks_;
  Indices offsets_;
  Vector bases_;  // for each feature, a matrix of columns by coordinates
  std::vector<std::unique_ptr<DisjointBasis>> disjoint_;  // takes that matrix's place, if set
  Vector mean_squares_;
  Vector lasso_weights_;
  Vector ridge_weights_;
  double largest_scale_ = 0;
};

}  // namespace whylm
