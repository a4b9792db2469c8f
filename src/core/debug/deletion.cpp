#include "core/debug/deletion.h"

#include <queue>

#include "core/debug/ties.h"
#include "core/inference/sandwich.h"

namespace whylm {

void deletion_changes(const Design& design, const Triangle& triangle, const double* residuals,
                      const double* weights, MatrixIn targets, double missing, MatrixOut out) {
  const Kernels& kernel = kernels();
  const Index width = design.width();
  for_each_part(design.rows(), width * width, [&](Rows part) {
    Tile tile(part.count, width);
    for_each_tile(part, [&](Rows rows) {
      fill_whitened(design, triangle, rows, tile);
      std::array<double, kTileRows> squares{};
      row_dots(tile, tile, width, rows.count, squares.data());
      for (Index t = 0; t < targets.columns; ++t) {
        const double* target = targets.column(t);
        const double target_square = kernel.dot(target, 0, target, width);
        double* change = out.column(t) + rows.begin;
        std::fill_n(change, rows.count, 0.0);
        for (Index j = 0; j < width; ++j) {
          kernel.add_scaled(tile.column(j), 0, target[j], rows.count, change);
        }
        for (Index i = 0; i < rows.count; ++i) {
          const double weight = weights != nullptr ? weights[rows.begin + i] : 1;
          const double leverage = weight * squares[i];
          if (leverage < kLeverageOne) {
            change[i] *= -weight * residuals[rows.begin + i] / (1 - leverage);
          } else {
            change[i] = change[i] * change[i] > 1e-14 * squares[i] * target_square ? missing : 0;
          }
        }
      }
    });
  });
}

Indices largest_values(MatrixIn values, double sign, Index count) {
  using Entry = std::pair<double, Index>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> smallest_first;
  double floor = -kInfinity;
  for (Index i = 0; i < values.rows && count > 0; ++i) {
    const double key = rank_key(sign * values.data[i]);
    if (!(key > floor)) continue;
    smallest_first.emplace(key, -i);
    if (static_cast<Index>(smallest_first.size()) <= count) continue;
    smallest_first.pop();
    floor = smallest_first.top().first;
  }
  Indices positions(smallest_first.size());
  for (Index k = length(positions) - 1; k >= 0; --k, smallest_first.pop()) {
    positions[k] = -smallest_first.top().second;
  }
  return positions;
}

// Deleting row k adds v v' / (1 - h_k) to the inverse cross-product, where v is that inverse times
// the row. Residuals, leverages and overlaps with the target all follow from v.
Indices greedy_deletion(MatrixIn rows, Vector residuals, const Vector& target, double needed,
                        Index most) {
  const Kernels& kernel = kernels();
  const Index rank = rows.rows;
  Vector leverages(rows.columns);
  Vector overlaps(rows.columns);
  for (Index i = 0; i < rows.columns; ++i) {
    leverages[i] = kernel.dot(rows.column(i), 0, rows.column(i), rank);
    overlaps[i] = kernel.dot(rows.column(i), 0, target.data(), rank);
  }
  Indices deleted;
  std::vector<std::pair<Vector, double>> updates;
  while (needed >= 0) {
    checkpoint();
    Index best = -1;
    double best_gain = 0;
    for (Index i = 0; i < rows.columns; ++i) {
      const double gain = -overlaps[i] * residuals[i] / (1 - leverages[i]);
      if (leverages[i] < 1 - 1e-6 && rank_key(gain) > rank_key(best_gain)) {
        best = i;
        best_gain = gain;
      }
    }
    if (best < 0 || length(deleted) == most) return {};
    Vector v(rows.column(best), rows.column(best) + rank);
    for (const auto& [earlier, scale] : updates) {
      const double along = kernel.dot(earlier.data(), 0, rows.column(best), rank);
      kernel.add_scaled(earlier.data(), 0, scale * along, rank, v.data());
    }
    const double scale = 1 / (1 - leverages[best]);
    const double residual = residuals[best];
    const double overlap = overlaps[best];
    for (Index i = 0; i < rows.columns; ++i) {
      const double along = kernel.dot(rows.column(i), 0, v.data(), rank);
      residuals[i] += scale * along * residual;
      overlaps[i] += scale * along * overlap;
      leverages[i] += scale * along * along;
    }
    leverages[best] = kInfinity;
    updates.emplace_back(std::move(v), scale);
    deleted.push_back(best);
    needed -= best_gain;
  }
  return deleted;
}

void jackknife_quantiles(MatrixIn shifts, const double* sizes, MatrixIn targets, Index rank,
                         MatrixOut out) {
  const auto operations = static_cast<double>(targets.rows * shifts.rows * (shifts.columns + 10));
  parallel_for(targets.rows, operations, [&](Index t) {
    Vector moves(shifts.rows);
    for (Index j = 0; j < shifts.columns; ++j) {
      kernels().add_scaled(shifts.column(j), 0, targets(t, j), shifts.rows, moves.data());
    }
    for (const Index side : {0, 1}) {
      Vector values(sizes, sizes + shifts.rows);
      kernels().add_scaled(moves.data(), 0, side == 0 ? -1 : 1, shifts.rows, values.data());
      std::nth_element(values.begin(), values.begin() + rank, values.end());
      out(t, side) = values[rank];
    }
  });
}

}  // namespace whylm
