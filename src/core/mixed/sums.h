#pragma once

#include "core/linalg/products.h"
#include "core/linalg/triangle.h"

// The cross-products of a mixed model's columns [Z X y], which are all that its likelihood needs.
//
// Z has some columns for each level of each grouping factor, the largest factor first. The leading
// factors that are each nested in the next are *sparse*: a level of theirs, a *node*, meets few
// later columns, and eliminating it fills in nothing among them. The other factors and [X y], the
// *tail*, are dense.
namespace whylm {

struct MixedLayout {
  MixedLayout(Indices level_counts, Indices level_widths, Index sparse_count, Index tail_size);

  Index factors() const { return length(levels); }
  Index first_dense() const { return starts[sparse]; }
  Index dense_size() const { return starts.back() - first_dense() + tail; }
  Index column(Index factor, Index level) const { return starts[factor] + level * widths[factor]; }
  Index factor_of(Index column) const;

  Indices levels;
  Indices widths;  // of one level
  Index sparse;
  Index tail;
  Indices starts;       // each factor's first column, and then the end
  Indices first_nodes;  // the same for nodes
};

// The later columns of Z that each node meets, in order. A node has a row of values for each of its
// own columns: its products with those, with its links, and with the tail.
struct NodePattern {
  NodePattern(const MixedLayout& layout, Indices link_ends, Indices all_links);

  Index link_count(Index node) const { return ends[node + 1] - ends[node]; }
  const Index* links_of(Index node) const { return links.data() + ends[node]; }

  Indices ends;  // from zero
  Indices links;
  Indices offsets;  // of each node's values, and then the end
};

struct MixedSums {
  MixedLayout layout;
  NodePattern pattern;
  Vector values;
  Matrix dense;  // its upper triangle
};

struct Grouping {
  const int* codes;  // from one, and not positive for a level that the model lacks
  MatrixIn columns;  // of Z, as the row's own level has them
};

// The tail's columns are divided by `triangle`. Null weights are all one.
MixedSums mixed_sums(const MixedLayout& layout, const std::vector<Grouping>& groupings,
                     const Design& tail, const Triangle& triangle, const double* weights);

}  // namespace whylm
