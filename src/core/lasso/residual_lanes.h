#pragma once

#include "core/lasso/moments.h"

namespace whylm {

using ByLane = std::array<double, kMostLanes>;

// The weighted residuals of a few solutions, side by side. A sparse column is added without its
// centre, which leaves a constant in the residuals; products allow for it.
class ResidualLanes {
 public:
  ResidualLanes(const Moments& moments, Index lanes);

  void reset_to_response();
  void add(Index j, ByLane amounts);
  // The mean products with the centred column.
  ByLane products(Index j) const;
  // Removes the constant, and returns the mean squares.
  ByLane centre();

 private:
  using Pair = double __attribute__((vector_size(16)));

  double lazy_centre(Index j) const { return rows_.sparse(j) != nullptr ? moments_.centre(j) : 0; }
  template <Index Pairs, typename Visit>
  void for_entries(Index j, Visit visit) const;
  template <Index Pairs>
  void add_pairs(Index j, const ByLane& amounts);
  template <Index Pairs>
  ByLane pair_products(Index j) const;
  template <Index Pairs>
  ByLane centre_pairs();

  const Moments& moments_;
  const WeightedRows& rows_;
  bool is_narrow_;  // a row has one pair, and not a whole line
  Matrix lines_;
  Pair* values_;
  ByLane totals_{};
  double same_weight_ = 0;  // zero if the weights differ
};

}  // namespace whylm
