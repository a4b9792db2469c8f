#include "core/lasso/likelihood.h"
#include "core/linalg/products.h"

// The second derivatives of a Likelihood.
namespace whylm {

// They only steer the steps, so a floor that keeps every column in play leaves solutions exact.
void Likelihood::linearise(const Vector& predictor, double least_curvature) {
  const double floor = std::max(least_curvature, kEpsilon * response_size_);
  for_each_tile({0, rows()}, [&](Rows tile) {
    const TileTerms found = terms(predictor, tile);
    for (Index i = 0; i < tile.count; ++i) {
      working_weights_[tile[i]] = std::max(found.weight[i], floor * weights_[tile[i]]);
    }
  });
}

// Entry (i, k) is for columns[i] and columns[first + k], and is set at least where i <= first + k.
Matrix Likelihood::dense_curvatures(const Indices& columns, Index first) const {
  const Index count = length(columns);
  const Index padded = round_up(count, kColumnPadding);
  const auto sum_part = [&](Rows part) {
    Matrix sums(padded, padded - first);
    Tile tile(part.count, count);
    std::array<double, kTileRows> scratch;
    for_each_tile(part, [&](Rows rows) {
      const auto roots = weight_roots(working_weights_.data(), rows);
      for (Index k = 0; k < count; ++k) {
        kernels().subtract(read(columns[k], rows, scratch.data()), shift(columns[k]), rows.count,
                           tile.column(k));
        kernels().multiply(roots.data(), rows.count, tile.column(k));
      }
      const TileView all = tile.view(rows.count);
      kernels().cross(all, {tile.column(first), all.stride, all.rows, padded - first},
                      sums.column(0), padded, first == 0);
    });
    return sums;
  };
  return reduce_parts({0, rows()}, count * (count - first), count / 2, sum_part,
                      [&](Matrix& into, const Matrix& from) {
                        kernels().add_scaled(from.column(0), 0, 1, from.rows() * from.columns(),
                                             into.column(0));
                      });
}

Matrix Likelihood::curvatures(const Indices& columns, Index first) {
  Matrix out(length(columns), length(columns) - first);
  const auto set = [&](Index a, Index b, double value) {
    if (b >= first) out(a, b - first) = value;
    if (a >= first) out(b, a - first) = value;
  };
  const auto [dense, thins] = split(columns);

  Indices dense_columns;
  for (const Index k : dense) dense_columns.push_back(columns[k]);
  const Index known = std::lower_bound(dense.begin(), dense.end(), first) - dense.begin();
  if (known < length(dense)) {
    const Index start = known / kColumnPadding * kColumnPadding;
    const Matrix sums = dense_curvatures(dense_columns, start);
    for (Index b = known; b < length(dense); ++b) {
      for (Index a = 0; a <= b; ++a) set(dense[a], dense[b], sums(a, b - start));
    }
  }
  if (thins.empty()) return out;

  for (const Index b : thins) {
    const Index j = columns[b];
    if (thins.back() < first) break;
    if (thin_position_[j] < 0) thin_position_[j] = thin_rows_.add(*thin(j));
    if (b < first) continue;
    checkpoint_at(b);
    const Vector sums = thin_rows_.products(*thin(j), working_weights_.data());
    for (const Index a : thins) {
      if (a <= b) set(a, b, sums[thin_position_[columns[a]]]);
    }
  }
  Vector weighted(rows());
  for (const Index a : dense) {
    checkpoint();
    std::fill(weighted.begin(), weighted.end(), -shift(columns[a]));
    column(columns[a]).add_scaled({0, rows()}, 1, weighted.data());
    kernels().multiply(working_weights_.data(), rows(), weighted.data());
    for (const Index b : thins) {
      if (std::max(a, b) < first) continue;
      double total = 0;
      add_sparse_dots(*thin(columns[b]), {weighted.data(), rows(), 1}, &total);
      set(a, b, total);
    }
  }
  return out;
}

LevelProducts Likelihood::level_curvatures(const Features& features, const Indices& wide) const {
  LevelProducts found;
  // For each feature so far, its entry in each row.
  std::vector<std::vector<SparseEntry>> earlier;
  Vector sums;
  Indices met;
  for (const Index f : wide) {
    const Index first = length(found.squares);
    sums.resize(first);
    std::vector<SparseEntry> own(f != wide.back() ? rows() : 0, {-1, 0});
    for (Index level = 0; level < features.columns(f); ++level) {
      checkpoint_at(level);
      const Part& part = *thin(features.first_column(f) + level);
      double square = 0;
      for (int k = 0; k < part.size; ++k) {
        const int row = part.codes[k];
        const double weighted = working_weights_[row] * part.values[k];
        square += weighted * part.values[k];
        if (!own.empty()) own[row] = {first + level, part.values[k]};
        for (const auto& entries : earlier) {
          const SparseEntry other = entries[row];
          if (other.column < 0) continue;
          if (sums[other.column] == 0) met.push_back(other.column);
          sums[other.column] += weighted * other.value;
        }
      }
      found.squares.push_back(square);
      for (const Index j : met)
        found.cells.push_back({j, first + level, std::exchange(sums[j], 0)});
      met.clear();
    }
    earlier.push_back(std::move(own));
  }
  return found;
}

std::pair<double, double> Likelihood::costs(const Indices& columns) const {
  // In multiplications of a vectorised loop.
  constexpr double kPerEntry = 8;
  constexpr double kPerRow = 30;
  const auto count = static_cast<double>(rows());
  double dense = 0;
  double entries = 0;  // in a row
  for (const Index j : columns) {
    if (const Part* part = thin(j)) {
      entries += part->size / count;
    } else {
      ++dense;
    }
  }
  return {
      count * (2 * dense + 2 * kPerEntry * entries + kPerRow),
      count * (dense * (dense / 4 + 4) + kPerEntry * entries * (entries + dense) + 2 * kPerRow)};
}

}  // namespace whylm
