#include "core/effects/pieces.h"

#include "core/linalg/tile.h"

namespace whylm {

void interpolate(const double* x, const Vector& knots, MatrixIn table, MatrixOut out) {
  const Index last = length(knots) - 1;
  for_each_part(out.rows, 8 * out.columns, [&](Rows part) {
    for_each_tile(part, [&](Rows rows) {
      std::array<Index, kTileRows> below;
      std::array<Index, kTileRows> above;
      std::array<double, kTileRows> share;
      for (Index i = 0; i < rows.count; ++i) {
        const double value = x[rows.begin + i];
        const Index k = std::isnan(value) ? last + 1 : knot_below(knots, value);
        const bool inside = k < last && value > knots[k];
        below[i] = k;
        above[i] = inside ? k + 1 : k;
        share[i] = inside ? (value - knots[k]) / (knots[k + 1] - knots[k]) : 0;
      }
      for (Index j = 0; j < out.columns; ++j) {
        const double* values = table.column(j);
        double* column = out.column(j) + rows.begin;
        for (Index i = 0; i < rows.count; ++i) {
          column[i] = values[below[i]] + share[i] * (values[above[i]] - values[below[i]]);
        }
      }
    });
  });
}

}  // namespace whylm
