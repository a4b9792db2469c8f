#pragma once

#include "core/ols/rank.h"

namespace whylm {

// Regresses on a factor's first `width` columns, but for levels with no weight. The levels are
// eliminated first, so no step has their square for a size.
class LevelRegression {
 public:
  LevelRegression(const LevelFactor& factor, Index width, const ColumnScales& scales, double rows);

  const Indices& kept() const { return kept_; }
  // Whether RankDecision must keep the same columns. If not, nothing else here is of use.
  bool is_clearly_independent() const;
  // The norms of the rows of the inverse triangle. With a `shift`, the first coefficient is an
  // intercept, and its norm is that for the unshifted columns.
  Vector sensitivity(const Vector* shift) const;
  // For a later column, or a level with no weight. Only the last has `projections`.
  ColumnFit regress(Index j) const;

 private:
  // Values for the other columns and for the levels, as one for each kept column.
  Vector in_order(const Vector& own, const Vector& by_level) const;

  const LevelFactor& factor_;
  Indices others_;
  Index narrow_;  // the other columns that are regressed on
  Indices kept_;
  Vector noise_;
  double rows_;
};

}  // namespace whylm
