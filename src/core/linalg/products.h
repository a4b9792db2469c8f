#pragma once

#include "core/linalg/design.h"

// Products of a design X with vectors and matrices, one tile at a time. Null weights are all one.
namespace whylm {

// Codes from 1 to `count`, one per row.
struct Groups {
  const int* codes;
  Index count;
};

// out = X B
void multiply(const Design& design, MatrixIn coefficients, MatrixOut out);

// X'V
Matrix cross(const Design& design, MatrixIn values);

// For one run of rows, on this thread: out = X b, and out += X'v.
void multiply_run(const Design& design, Rows rows, const double* coefficients, double* out);
void add_cross_run(const Design& design, Rows rows, const double* values, double* out);

// X'WX over the given rows.
Matrix gram(const Design& design, Rows rows, const double* weights);

// out(g, j) is the weighted sum of column j over group g, each value less origin(g, j) if given.
void group_sums(const Design& design, Groups groups, const double* weights, MatrixIn origin,
                MatrixOut out);

void materialise(const Design& design, MatrixOut out);

// The largest absolute value in each matrix, or NaN where one is not finite.
Vector magnitudes(const std::vector<MatrixIn>& matrices);

// Sums of t't over tiles t.
class GramAccumulator {
 public:
  explicit GramAccumulator(Index width = 0);
  void add(TileView tile);
  void merge(const GramAccumulator& other);
  Matrix result() &&;

 private:
  Index width_;
  Matrix upper_;
};

// add_part(part, tile, accumulator) adds the tiles of one part of the rows.
template <typename AddPart>
Matrix gram_of_tiles(Rows rows, Index width, AddPart add_part) {
  const auto gram_part = [&](Rows part) {
    GramAccumulator total(width);
    Tile tile(part.count, width);
    add_part(part, tile, total);
    return total;
  };
  // Merging costs little here, so the rows are split as if the partial sums were narrower.
  return reduce_parts(rows, width * width, width / 2, gram_part,
                      std::mem_fn(&GramAccumulator::merge))
      .result();
}

}  // namespace whylm
