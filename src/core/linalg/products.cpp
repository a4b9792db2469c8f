#include "core/linalg/products.h"

#include <array>

#include "core/linalg/triangle.h"

namespace whylm {
namespace {

void add_matrix(Matrix& into, const Matrix& from) {
  kernels().add_scaled(from.column(0), 0, 1, from.rows() * from.columns(), into.column(0));
}

void add_dense_group_sums(const Column& column, Rows all, const int* codes, const double* weights,
                          const double* origin, double* out) {
  std::array<double, kTileRows> values{};
  for_each_tile(all, [&](Rows rows) {
    const int* group = codes + rows.begin;
    column.fill(rows, values.data());
    if (origin != nullptr) {
      for (Index i = 0; i < rows.count; ++i) values[i] -= origin[group[i] - 1];
    }
    if (weights != nullptr) kernels().multiply(weights + rows.begin, rows.count, values.data());
    for (Index i = 0; i < rows.count; ++i) out[group[i] - 1] += values[i];
  });
}

void add_indicator_group_sums(const IndicatorSet& set, Index rows, Groups groups,
                              const double* weights, MatrixIn origin, MatrixOut out) {
  Vector totals(groups.count);
  for (Index i = 0; i < rows; ++i) {
    const double weight = weights != nullptr ? weights[i] : 1;
    const Index j = set.column_at(i);
    if (j >= 0) out(groups.codes[i] - 1, j) += weight;
    totals[groups.codes[i] - 1] += weight;
  }
  if (origin.data == nullptr) return;
  for (const Index j : set.columns) {
    for (Index g = 0; g < groups.count; ++g) out(g, j) -= totals[g] * origin(g, j);
  }
}

// Copying rows into tiles pays when many vectors meet many columns, unless most are indicators.
bool suits_tiles(const Design& design, Index vectors) {
  return vectors >= 12 && design.row_cost() >= 12 && 4 * design.row_cost() >= design.width();
}

// Finding where a run starts in a sparse column costs as much as reading hundreds of its entries,
// so such a design is best read in one run.
bool is_all_but_sparse(const Design& design) {
  Index sparse = 0;
  for (const Index j : design.dense_columns()) {
    if (design.column(j).is(Part::Kind::kSparse) && design.column(j).shift == 0) ++sparse;
  }
  return sparse > 100 * (design.row_cost() - sparse);
}

bool is_zero(const double* values, Index count) {
  return std::all_of(values, values + count, [](double value) { return value == 0; });
}

// A narrow band of rows stays in cache however wide it is. Zeros at either end of it, as in a
// triangle, cost nothing.
void multiply_tiles(const Design& design, MatrixIn coefficients, MatrixOut out) {
  constexpr Index kTaskRows = 4 * kRowPadding;
  const Matrix padded = pad_columns(coefficients);
  const Index width = design.width();
  const Index task_rows = std::max(kTaskRows, round_up(design.rows() / 64, kRowPadding));
  const Index band = width > 128 ? kRowPadding : kTileRows;
  const double work = static_cast<double>(design.rows()) * static_cast<double>(width * out.columns);
  parallel_for((design.rows() + task_rows - 1) / task_rows, work, [&](Index task) {
    const Index end = std::min((task + 1) * task_rows, design.rows());
    Tile tile(band, width);
    Tile product(band, out.columns);
    for (Index begin = task * task_rows; begin < end; begin += band) {
      checkpoint();
      const Rows rows{begin, std::min(band, end - begin)};
      design.fill(rows, tile);
      Index first = 0;
      Index last = width;
      while (first < last && is_zero(tile.column(first), rows.count)) ++first;
      while (first < last && is_zero(tile.column(last - 1), rows.count)) --last;
      TileView from = tile.view(rows.count);
      from.data += first * from.stride;
      kernels().combine(from, padded.column(0) + first, width, last - first,
                        product.view(rows.count));
      for (Index k = 0; k < out.columns; ++k) {
        std::copy_n(product.column(k), rows.count, out.column(k) + begin);
      }
    }
  });
}

Matrix cross_tiles(const Design& design, const Design& values) {
  const auto cross_part = [&](Rows part) {
    Matrix total(round_up(design.width(), kColumnPadding),
                 round_up(values.width(), kColumnPadding));
    Tile left(part.count, design.width());
    Tile right(part.count, values.width());
    for_each_tile(part, [&](Rows rows) {
      design.fill(rows, left);
      values.fill(rows, right);
      kernels().cross(left.view(rows.count), right.view(rows.count), total.column(0), total.rows(),
                      false);
    });
    return total;
  };
  Matrix result =
      reduce_parts(design.all_rows(), design.width() * values.width(), 0, cross_part, add_matrix);
  result.crop(design.width(), values.width());
  return result;
}

}  // namespace

void multiply_run(const Design& design, Rows rows, const double* coefficients, double* out) {
  std::fill_n(out, rows.count, 0.0);
  // Neighbouring plain columns go four at a time. The order of the sum stays that of the columns.
  std::array<Scaled, 4> waiting{};
  Index count = 0;
  const auto add_waiting = [&] {
    if (count == 4) kernels().add_scaled_four(waiting.data(), rows.count, out);
    for (Index k = 0; k < count % 4; ++k) {
      kernels().add_scaled(waiting[k].values, waiting[k].shift, waiting[k].scale, rows.count, out);
    }
    count = 0;
  };
  for (const Index j : design.dense_columns()) {
    if (coefficients[j] == 0) continue;
    const Column& column = design.column(j);
    if (column.is(Part::Kind::kReal)) {
      waiting[count++] = {column.parts.front().values + rows.begin, column.shift, coefficients[j]};
      if (count == 4) add_waiting();
    } else {
      add_waiting();
      column.add_scaled(rows, coefficients[j], out);
    }
  }
  add_waiting();
  for (const IndicatorSet& set : design.indicator_sets()) {
    for (Index i = 0; i < rows.count; ++i) {
      const Index j = set.column_at(rows[i]);
      if (j >= 0) out[i] += coefficients[j];
    }
  }
}

void add_cross_run(const Design& design, Rows rows, const double* values, double* out) {
  for (const Index j : design.dense_columns()) {
    const Column& column = design.column(j);
    const Index step = column.is(Part::Kind::kReal) ? rows.count : kTileRows;
    for (Index done = 0; done < rows.count; done += step) {
      out[j] += column.dot({rows.begin + done, std::min(step, rows.count - done)}, values + done);
    }
  }
  for (const IndicatorSet& set : design.indicator_sets()) {
    for (Index i = 0; i < rows.count; ++i) {
      const Index j = set.column_at(rows[i]);
      if (j >= 0) out[j] += values[i];
    }
  }
}

void multiply(const Design& design, MatrixIn coefficients, MatrixOut out) {
  if (suits_tiles(design, out.columns)) {
    multiply_tiles(design, coefficients, out);
    return;
  }
  if (is_all_but_sparse(design)) {
    parallel_for(out.columns, static_cast<double>(design.rows() * out.columns), [&](Index k) {
      multiply_run(design, design.all_rows(), coefficients.column(k), out.column(k));
    });
    return;
  }
  // Memory is read fastest in long runs, and a run of results still fits the cache.
  const Index run = std::max(32 * kTileRows / std::max<Index>(out.columns, 1), kTileRows);
  for_each_part(design.rows(), design.row_cost() * out.columns, [&](Rows part) {
    for (Index begin = part.begin; begin < part.end(); begin += run) {
      const Rows rows{begin, std::min(run, part.end() - begin)};
      checkpoint();
      for (Index k = 0; k < out.columns; ++k) {
        checkpoint_at(k);
        multiply_run(design, rows, coefficients.column(k), out.column(k) + begin);
      }
    }
  });
}

Matrix cross(const Design& design, MatrixIn values) {
  if (suits_tiles(design, values.columns)) return cross_tiles(design, Design::of_matrix(values));
  // With one vector no column is read twice, and memory is fastest in long runs.
  const Index run = values.columns == 1 ? 32 * kTileRows : kTileRows;
  const auto cross_part = [&](Rows part) {
    Matrix total(design.width(), values.columns);
    for (Index begin = part.begin; begin < part.end(); begin += run) {
      const Rows rows{begin, std::min(run, part.end() - begin)};
      checkpoint();
      for (Index k = 0; k < values.columns; ++k) {
        checkpoint_at(k);
        add_cross_run(design, rows, values.column(k) + begin, total.column(k));
      }
    }
    return total;
  };
  return reduce_parts(design.all_rows(), design.row_cost() * values.columns, 0, cross_part,
                      add_matrix);
}

Matrix gram(const Design& design, Rows rows, const double* weights) {
  return gram_of_tiles(rows, design.width(), [&](Rows part, Tile& tile, GramAccumulator& total) {
    for_each_tile(part, [&](Rows tile_rows) {
      design.fill_weighted(tile_rows, weights, tile);
      total.add(tile.view(tile_rows.count));
    });
  });
}

void group_sums(const Design& design, Groups groups, const double* weights, MatrixIn origin,
                MatrixOut out) {
  std::fill_n(out.data, out.rows * out.columns, 0.0);
  const Index dense = length(design.dense_columns());
  const auto operations = static_cast<double>(design.rows() * design.row_cost());
  parallel_for(design.row_cost(), operations, [&](Index task) {
    if (task >= dense) {
      add_indicator_group_sums(design.indicator_sets()[task - dense], design.rows(), groups,
                               weights, origin, out);
      return;
    }
    const Index j = design.dense_columns()[task];
    add_dense_group_sums(design.column(j), design.all_rows(), groups.codes, weights,
                         origin.data != nullptr ? origin.column(j) : nullptr, out.column(j));
  });
}

void materialise(const Design& design, MatrixOut out) {
  parallel_for(design.width(), static_cast<double>(design.rows() * design.width()), [&](Index j) {
    for_each_tile(design.all_rows(),
                  [&](Rows rows) { design.column(j).fill(rows, out.column(j) + rows.begin); });
  });
}

Vector magnitudes(const std::vector<MatrixIn>& matrices) {
  double entries = 0;
  for (const MatrixIn& matrix : matrices)
    entries += static_cast<double>(matrix.rows * matrix.columns);
  Vector result(matrices.size());
  parallel_for(length(matrices), entries, [&](Index k) {
    const Extent extent =
        kernels().extent(matrices[k].data, matrices[k].rows * matrices[k].columns);
    result[k] = extent.finite ? extent.largest : kNotANumber;
  });
  return result;
}

GramAccumulator::GramAccumulator(Index width)
    : width_(width), upper_(round_up(width, kColumnPadding), round_up(width, kColumnPadding)) {}

void GramAccumulator::add(TileView tile) {
  kernels().cross(tile, tile, upper_.column(0), upper_.rows(), true);
}

void GramAccumulator::merge(const GramAccumulator& other) { add_matrix(upper_, other.upper_); }

Matrix GramAccumulator::result() && {
  upper_.crop(width_, width_);
  mirror_upper(upper_.out());
  return std::move(upper_);
}

}  // namespace whylm
