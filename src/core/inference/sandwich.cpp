#include "core/inference/sandwich.h"

#include "core/linalg/products.h"

namespace whylm {
namespace {

using RowValues = std::array<double, kTileRows>;

// Adds `sign` times the scores of `rows` to the tile. Rows outside the data count as zero.
void add_scores(const Design& design, const double* scores, Rows rows, double sign, Tile& tile) {
  const Index begin = std::max<Index>(rows.begin, 0);
  const Rows inside{begin, std::min(rows.end(), design.rows()) - begin};
  RowValues values;
  for (Index j = 0; j < design.width() && inside.count > 0; ++j) {
    design.column(j).fill(inside, values.data());
    kernels().multiply(scores + begin, inside.count, values.data());
    kernels().add_scaled(values.data(), 0, sign, inside.count, tile.column(j) + begin - rows.begin);
  }
}

}  // namespace

void row_dots(Tile& a, Tile& b, Index width, Index rows, double* out) {
  std::fill_n(out, rows, 0.0);
  for (Index j = 0; j < width; ++j) kernels().add_product(a.column(j), b.column(j), rows, out);
}

TileView fill_whitened(const Design& design, const Triangle& triangle, Rows rows, Tile& tile) {
  design.fill(rows, tile);
  const TileView view = tile.view(rows.count);
  triangle.whiten(view);
  return view;
}

void whiten_rows(const Design& design, const Triangle& triangle, MatrixOut out) {
  for_each_part(design.rows(), design.width() * design.width(), [&](Rows part) {
    Tile tile(part.count, design.width());
    for_each_tile(part, [&](Rows rows) {
      fill_whitened(design, triangle, rows, tile);
      for (Index j = 0; j < design.width(); ++j) {
        std::copy_n(tile.column(j), rows.count, out.column(j) + rows.begin);
      }
    });
  });
}

void row_variances(const Design& design, const Triangle& triangle, MatrixIn meat, double* out) {
  const Index width = design.width();
  const bool has_meat = meat.data != nullptr;
  const Matrix padded_meat = pad_columns(meat);
  for_each_part(design.rows(), width * width, [&](Rows part) {
    Tile tile(part.count, width);
    Tile product(part.count, has_meat ? width : 0);
    for_each_tile(part, [&](Rows rows) {
      const TileView q = fill_whitened(design, triangle, rows, tile);
      if (has_meat) {
        kernels().combine(q, padded_meat.column(0), width, width, product.view(rows.count));
      }
      row_dots(tile, has_meat ? product : tile, width, rows.count, out + rows.begin);
    });
  });
}

Meat independent_meat(const Design& design, const Triangle& triangle, const double* residuals,
                      const double* weights, int power) {
  struct Partial {
    GramAccumulator sum;
    Indices exact_rows;
  };
  const Index width = design.width();
  const auto meat_part = [&](Rows part) {
    Partial partial{GramAccumulator(width), {}};
    Tile tile(part.count, width);
    RowValues scales;
    for_each_tile(part, [&](Rows rows) {
      const TileView q = fill_whitened(design, triangle, rows, tile);
      row_dots(tile, tile, width, rows.count, scales.data());
      for (Index i = 0; i < rows.count; ++i) {
        const double weight = weights != nullptr ? weights[rows[i]] : 1;
        const double leverage = weight * scales[i];
        const double divisor = power == 0 ? 1 : power == 1 ? std::sqrt(1 - leverage) : 1 - leverage;
        scales[i] = leverage < kLeverageOne ? weight * residuals[rows[i]] / divisor : 0;
        if (leverage >= kLeverageOne) partial.exact_rows.push_back(rows[i]);
      }
      tile.scale_rows(scales.data(), rows.count);
      partial.sum.add(q);
    });
    return partial;
  };
  const auto merge = [](Partial& into, const Partial& from) {
    into.sum.merge(from.sum);
    into.exact_rows.insert(into.exact_rows.end(), from.exact_rows.begin(), from.exact_rows.end());
  };
  Partial total = reduce_parts(design.all_rows(), width * width, width, meat_part, merge);
  return {std::move(total.sum).result(), total.exact_rows};
}

Matrix cluster_meat(const Design& totals, const Triangle& triangle) {
  return gram_of_tiles(totals.all_rows(), totals.width(), [&](Rows part, Tile& tile, auto& sum) {
    for_each_tile(part, [&](Rows rows) { sum.add(fill_whitened(totals, triangle, rows, tile)); });
  });
}

// Two rows k apart share lag + 1 - k windows of lag + 1 rows, which is Bartlett's weight. So the
// estimate is a sum of squares of moving sums, and its cost does not grow with the lag.
Matrix serial_meat(const Design& design, const Triangle& triangle, const double* scores,
                   Index lag) {
  const Index width = design.width();
  const Index window = lag + 1;
  const double scale = 1 / std::sqrt(static_cast<double>(window));
  return gram_of_tiles({0, design.rows() + lag}, width, [&](Rows part, Tile& tile, auto& sum) {
    Vector moving(width);
    const Index begin = std::max<Index>(part.begin - window, 0);
    for_each_tile({begin, std::min(part.begin, design.rows()) - begin}, [&](Rows rows) {
      for (Index j = 0; j < width; ++j) {
        moving[j] += scale * design.column(j).dot(rows, scores + rows.begin);
      }
    });
    for_each_tile(part, [&](Rows rows) {
      for (Index j = 0; j < width; ++j) std::fill_n(tile.column(j), rows.count, 0.0);
      add_scores(design, scores, rows, scale, tile);
      add_scores(design, scores, {rows.begin - window, rows.count}, -scale, tile);
      for (Index j = 0; j < width; ++j) {
        double* values = tile.column(j);
        for (Index i = 0; i < rows.count; ++i) values[i] = moving[j] += values[i];
      }
      const TileView sums = tile.view(rows.count);
      triangle.whiten(sums);
      sum.add(sums);
    });
  });
}

}  // namespace whylm
