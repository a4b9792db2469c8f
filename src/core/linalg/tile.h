#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "core/kernels/kernels.h"
#include "core/linalg/matrix.h"
#include "core/platform/parallel.h"

namespace whylm {

// A fold works on eight columns at once, which must fit a 32 KB first-level cache with room to
// spare.
constexpr Index kTileRows = 384;

// kTileRows of them.
inline const double* ones() {
  static const Vector values(kTileRows, 1.0);
  return values.data();
}

// Rows [begin, begin + count), or the rows at those positions of `index` when it is set.
struct Rows {
  Index begin = 0;
  Index count = 0;
  const int* index = nullptr;

  Index end() const { return begin + count; }
  Index operator[](Index i) const { return index != nullptr ? index[begin + i] : begin + i; }
};

// For at most kTileRows rows.
inline std::array<double, kTileRows> weight_roots(const double* weights, Rows rows) {
  std::array<double, kTileRows> roots;
  for (Index i = 0; i < rows.count; ++i) roots[i] = std::sqrt(weights[rows[i]]);
  return roots;
}

// Scratch space for a few hundred rows, padded and aligned for the kernels.
class Tile {
 public:
  // The spare cache line per column keeps columns from competing for the same cache sets.
  Tile(Index rows, Index columns)
      : storage_(round_up(std::min(rows, kTileRows), kRowPadding) + kLine,
                 round_up(columns, kColumnPadding)) {}

  double* column(Index j) { return storage_.column(j); }

  // The first `rows` rows. Zeroes the padding below them.
  TileView view(Index rows) {
    const Index padded = round_up(rows, kRowPadding);
    for (Index j = 0; j < storage_.columns() && padded > rows; ++j) {
      std::fill(column(j) + rows, column(j) + padded, 0.0);
    }
    return {column(0), storage_.rows(), padded, storage_.columns()};
  }

  void scale_rows(const double* scales, Index rows) {
    for (Index j = 0; j < storage_.columns(); ++j) kernels().multiply(scales, rows, column(j));
  }

 private:
  static constexpr Index kLine = 8;
  Matrix storage_;
};

template <typename Body>
void for_each_tile(Rows rows, Body body) {
  for (Index begin = rows.begin; begin < rows.end(); begin += kTileRows) {
    checkpoint();
    body(Rows{begin, std::min(kTileRows, rows.end() - begin), rows.index});
  }
}

// Splits rows into a power-of-two number of tasks. The split depends on the problem's size alone,
// so partial results that are merged in order are the same bits at any thread count.
// `partial_width` is the side of the square matrix that each task keeps, if it keeps one.
inline std::vector<Rows> split_rows(Rows rows, Index partial_width = 0) {
  constexpr Index kMostTasks = 32;
  constexpr Index kMostPartialEntries = Index{1} << 23;
  const Index fewest_rows = std::max(8 * kTileRows, 4 * partial_width);
  const Index entries = partial_width * partial_width;
  Index tasks = 1;
  while (tasks < kMostTasks && rows.count / (2 * tasks) >= fewest_rows &&
         (tasks == 1 || 2 * tasks * entries <= kMostPartialEntries)) {
    tasks *= 2;
  }
  const Index size = round_up((rows.count + tasks - 1) / tasks, kRowPadding);
  std::vector<Rows> parts;
  for (Index task = 0; task < tasks; ++task) {
    const Index begin = std::min(rows.begin + task * size, rows.end());
    parts.push_back({begin, std::min(size, rows.end() - begin), rows.index});
  }
  return parts;
}

// Runs body(part) in parallel over a split of `rows` rows, each costing about `row_cost`.
template <typename Body>
void for_each_part(Index rows, Index row_cost, Body body) {
  const std::vector<Rows> parts = split_rows({0, rows});
  parallel_for(length(parts), static_cast<double>(rows) * static_cast<double>(row_cost),
               [&](Index task) { body(parts[task]); });
}

// Computes map(part) in parallel and combines the results by merge(into, from) in a fixed tree.
template <typename Map, typename Merge>
auto reduce_parts(Rows rows, Index row_cost, Index partial_width, Map map, Merge merge) {
  const std::vector<Rows> parts = split_rows(rows, partial_width);
  std::vector<decltype(map(rows))> partials(parts.size());
  parallel_for(length(parts), static_cast<double>(rows.count) * static_cast<double>(row_cost),
               [&](Index task) { partials[task] = map(parts[task]); });
  for (Index step = 1; step < length(parts); step *= 2) {
    const auto width = static_cast<double>(partial_width);
    parallel_for(length(parts) / (2 * step), width * width * width, [&](Index pair) {
      merge(partials[2 * pair * step], partials[(2 * pair + 1) * step]);
    });
  }
  return std::move(partials.front());
}

}  // namespace whylm
