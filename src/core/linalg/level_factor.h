#pragma once

#include "core/linalg/factor.h"

namespace whylm {

// The indicator columns of one factor, and each level's weighted means of some other columns.
struct Levels {
  Indices columns;  // ascending
  Vector totals;    // of the weights
  Matrix means;     // levels by other columns

  Index count() const { return length(columns); }
  // Each level's coefficient for one of the other columns, given the `slopes` of those `used`.
  Vector coefficients(Index target, const Indices& used, const Vector& slopes) const;
};

// A triangle whose first columns are in someone else's square storage.
struct SplitTriangle {
  MatrixOut lead;
  Matrix tail;

  Index width() const { return tail.rows(); }
  const double* column(Index j) const {
    return j < lead.columns ? lead.column(j) : tail.column(j - lead.columns);
  }
  double* column(Index j) {
    return j < lead.columns ? lead.column(j) : tail.column(j - lead.columns);
  }
};

// X'X as one row of means per level of a wide factor, and the triangle of what those leave of the
// other columns. Its size, and the time to make or merge it, are linear in the levels. With no
// levels it is a plain triangle.
struct LevelFactor {
  Levels levels;
  Matrix rest;

  Index width() const { return levels.count() + rest.columns(); }
  Indices other_columns() const;
  // Whether solving level by level is quicker than a dense triangle.
  bool is_mostly_levels() const { return levels.count() >= 12 * rest.columns(); }
  void merge(const LevelFactor& other);

  // The triangle of all the columns, in their order.
  SplitTriangle expand(MatrixOut lead) const;
  Matrix whole() const { return expand({}).tail; }
  // Its last column alone, in linear time.
  Vector last_column() const;
  // The inverse of the triangle of some `kept` columns.
  void invert(MatrixIn triangle, const Indices& kept, MatrixOut inverse) const;
};

// Rows are scaled by the square roots of their weights, which may be null. If a value is not
// finite, then neither is the last diagonal entry.
LevelFactor factorise(const Design& design, const double* weights);

}  // namespace whylm
