#pragma once

#include "core/ols/solve.h"

namespace whylm {

// The curvature among some coefficients, from rows of this total weight. R'R is that of the `kept`
// ones, beyond what the `levels` of a wide factor account for. The levels' means are of those.
struct Metric {
  Indices kept;
  Matrix triangle;
  double total_weight = 0;
  Levels levels{};

  Index rank() const { return length(kept) + levels.count(); }
  bool has_columns_of(const Metric& other) const {
    return kept == other.kept && levels.columns == other.levels.columns;
  }
  // It is zero for the coefficients that are left out.
  Vector newton_step(const Vector& gradient) const;
  // The sum over the columns of their weighted squares, each times its coefficient's square.
  double term_squares(const Vector& coefficients) const;
};

// Combinations of the metric's kept columns, and then of its levels.
struct LevelSolution {
  Metric metric;
  Vector coefficients;  // shifted
  Vector constant;      // equals 1 in every row, or is empty
};

// Least squares in time linear in the levels. They go first, so of dependent columns it may keep
// others than solve_least_squares() does.
LevelSolution solve_by_level(const LeastSquaresProblem& problem);

}  // namespace whylm
