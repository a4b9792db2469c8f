#include "core/mixed/sums.h"

#include "core/inference/sandwich.h"

namespace whylm {
namespace {

NodePattern find_pattern(const MixedLayout& layout, const std::vector<Grouping>& groupings,
                         Index rows) {
  Indices ends(layout.first_nodes.back() + 1);
  Indices links;
  for (Index k = 0; k < layout.sparse; ++k) {
    // Each level's later levels, by their first columns, in a bucket of its own.
    const Index later = layout.factors() - k - 1;
    Indices buckets(layout.levels[k] + 1);
    for (Index i = 0; i < rows && later > 0; ++i) buckets[groupings[k].codes[i]] += later;
    for (Index g = 0; g < layout.levels[k]; ++g) buckets[g + 1] += buckets[g];
    Indices met(buckets.back());
    Indices next = buckets;
    for (Index j = k + 1; j < layout.factors(); ++j) {
      for (Index i = 0; i < rows; ++i) {
        met[next[groupings[k].codes[i] - 1]++] = layout.column(j, groupings[j].codes[i] - 1);
      }
    }
    for (Index g = 0; g < layout.levels[k]; ++g) {
      const auto begin = met.begin() + buckets[g];
      std::sort(begin, met.begin() + buckets[g + 1]);
      std::for_each(begin, std::unique(begin, met.begin() + buckets[g + 1]), [&](Index column) {
        for (Index c = 0; c < layout.widths[layout.factor_of(column)]; ++c) {
          links.push_back(column + c);
        }
      });
      ends[layout.first_nodes[k] + g + 1] = length(links);
    }
  }
  return {layout, std::move(ends), std::move(links)};
}

// Adds one row's products with the columns of factor k.
void add_row(MixedSums& sums, const std::vector<Grouping>& groupings, Index k, Index row,
             double weight, const Vector& tail) {
  const MixedLayout& layout = sums.layout;
  const Index level = groupings[k].codes[row] - 1;
  const Index width = layout.widths[k];
  const bool is_sparse = k < layout.sparse;
  const Index node = is_sparse ? layout.first_nodes[k] + level : 0;
  const Index* links = is_sparse ? sums.pattern.links_of(node) : nullptr;
  const Index count = is_sparse ? sums.pattern.link_count(node) : 0;
  const Index stride = is_sparse ? 1 : layout.dense_size();
  for (Index a = 0; a < width; ++a) {
    const double scale = weight * groupings[k].columns(row, a);
    double* out = is_sparse ? sums.values.data() + sums.pattern.offsets[node] +
                                  a * (width + count + layout.tail)
                            : &sums.dense(layout.column(k, level) - layout.first_dense() + a, 0);
    for (Index j = k; j < layout.factors(); ++j) {
      const Index column = layout.column(j, groupings[j].codes[row] - 1);
      Index at = column - layout.first_dense();
      if (is_sparse)
        at = j == k ? 0 : width + (std::lower_bound(links, links + count, column) - links);
      for (Index b = 0; b < layout.widths[j]; ++b) {
        out[(at + b) * stride] += scale * groupings[j].columns(row, b);
      }
    }
    out += (is_sparse ? width + count : layout.dense_size() - layout.tail) * stride;
    for (Index c = 0; c < layout.tail; ++c) out[c * stride] += scale * tail[c];
  }
}

}  // namespace

MixedLayout::MixedLayout(Indices level_counts, Indices level_widths, Index sparse_count,
                         Index tail_size)
    : levels(std::move(level_counts)),
      widths(std::move(level_widths)),
      sparse(sparse_count),
      tail(tail_size),
      starts{0},
      first_nodes{0} {
  for (Index k = 0; k < factors(); ++k) {
    starts.push_back(starts.back() + levels[k] * widths[k]);
    if (k < sparse) first_nodes.push_back(first_nodes.back() + levels[k]);
  }
}

Index MixedLayout::factor_of(Index column) const {
  Index k = 0;
  while (starts[k + 1] <= column) ++k;
  return k;
}

NodePattern::NodePattern(const MixedLayout& layout, Indices link_ends, Indices all_links)
    : ends(std::move(link_ends)), links(std::move(all_links)), offsets{0} {
  for (Index k = 0; k < layout.sparse; ++k) {
    const Index width = layout.widths[k];
    for (Index node = layout.first_nodes[k]; node < layout.first_nodes[k + 1]; ++node) {
      offsets.push_back(offsets.back() + width * (width + link_count(node) + layout.tail));
    }
  }
}

MixedSums mixed_sums(const MixedLayout& layout, const std::vector<Grouping>& groupings,
                     const Design& tail, const Triangle& triangle, const double* weights) {
  const Index size = layout.dense_size();
  MixedSums sums{layout, find_pattern(layout, groupings, tail.rows()), {}, Matrix(size, size)};
  sums.values.resize(sums.pattern.offsets.back());
  GramAccumulator squares(layout.tail);
  Tile tile(tail.rows(), layout.tail);
  Vector values(layout.tail);
  for_each_tile(tail.all_rows(), [&](Rows rows) {
    const TileView view = fill_whitened(tail, triangle, rows, tile);
    for (Index i = 0; i < rows.count; ++i) {
      for (Index c = 0; c < layout.tail; ++c) values[c] = tile.column(c)[i];
      for (Index k = 0; k < layout.factors(); ++k) {
        add_row(sums, groupings, k, rows[i], weights != nullptr ? weights[rows[i]] : 1, values);
      }
    }
    if (weights != nullptr) tile.scale_rows(weight_roots(weights, rows).data(), rows.count);
    squares.add(view);
  });
  const Matrix corner = std::move(squares).result();
  for (Index j = 0; j < layout.tail; ++j) {
    std::copy_n(corner.column(j), j + 1, &sums.dense(size - layout.tail, size - layout.tail + j));
  }
  return sums;
}

}  // namespace whylm
