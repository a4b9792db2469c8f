#include "core/debug/neighbours.h"

#include <queue>

#include "core/debug/ties.h"

namespace whylm {

Indices nearest_rows(const Design& design, const Vector& scales, MatrixIn targets, Index count) {
  Indices nearest(count * targets.columns);
  const auto operations = static_cast<double>(design.rows() * design.width() * targets.columns);
  parallel_for(targets.columns, operations, [&](Index t) {
    std::priority_queue<std::pair<double, Index>> farthest_first;
    std::array<double, kTileRows> values{};
    for_each_tile(design.all_rows(), [&](Rows rows) {
      std::array<double, kTileRows> distances{};
      for (Index j = 0; j < design.width(); ++j) {
        std::array<double, kTileRows> gaps{};
        design.column(j).fill(rows, values.data());
        kernels().add_scaled(values.data(), targets(j, t), scales[j], rows.count, gaps.data());
        kernels().add_product(gaps.data(), gaps.data(), rows.count, distances.data());
      }
      for (Index i = 0; i < rows.count; ++i) {
        const double distance = rank_key(distances[i]);
        if (static_cast<Index>(farthest_first.size()) == count) {
          if (!(distance < farthest_first.top().first)) continue;
          farthest_first.pop();
        }
        farthest_first.emplace(distance, rows[i]);
      }
    });
    for (Index k = count - 1; k >= 0; --k) {
      nearest[t * count + k] = farthest_first.top().second;
      farthest_first.pop();
    }
  });
  return nearest;
}

}  // namespace whylm
