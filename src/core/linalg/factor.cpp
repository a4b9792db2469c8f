#include "core/linalg/factor.h"

#include <cmath>

#include "core/linalg/products.h"

namespace whylm {
namespace {

// fill(rows, tile) writes those rows of the matrix to be factorised. If it reads them from
// `source`, each next tile is fetched from memory while the last is being folded.
template <typename Fill>
TriangularFactor factorise_rows(Index row_count, Index width, const Design* source, Fill fill) {
  const auto factorise_part = [&](Rows part) {
    TriangularFactor factor(width);
    Tile tile(part.count, width);
    std::vector<const double*> upcoming(round_up(width, kColumnPadding), tile.column(0));
    for_each_tile(part, [&](Rows rows) {
      // A value that is not finite has spoilt the factor for good.
      if (width > 0 && !std::isfinite(factor.row(width - 1)[width - 1])) return;
      fill(rows, tile);
      const bool more = source != nullptr && rows.end() + kTileRows <= part.end();
      for (Index j = 0; more && j < width; ++j) {
        const Column& column = source->column(j);
        if (column.is(Part::Kind::kReal)) upcoming[j] = column.parts.front().values + rows.end();
      }
      factor.fold(tile.view(rows.count), more ? upcoming.data() : nullptr);
    });
    return factor;
  };
  return reduce_parts({0, row_count}, width * width, width, factorise_part,
                      std::mem_fn(&TriangularFactor::merge));
}

TriangularFactor factorise_dense(const Design& design, const double* weights) {
  return factorise_rows(design.rows(), design.width(), &design,
                        [&](Rows rows, Tile& tile) { design.fill_weighted(rows, weights, tile); });
}

// The factor worth treating by its structure, if there is one.
const IndicatorSet* widest_factor(const Design& design) {
  constexpr Index kFewestColumns = 24;
  const IndicatorSet* widest = nullptr;
  for (const IndicatorSet& set : design.indicator_sets()) {
    if (length(set.columns) >= (widest != nullptr ? length(widest->columns) : kFewestColumns)) {
      widest = &set;
    }
  }
  return widest;
}

// Means are measured from each group's first row, so one that is constant comes out exactly.
Matrix group_means(const Design& design, Groups groups, const double* weights, Vector& totals) {
  std::vector<int> first_row(groups.count);
  for (Index i = design.rows() - 1; i >= 0; --i) {
    const Index g = groups.codes[i] - 1;
    if (g < 0 || g >= groups.count) throw Error("column", "A factor has codes outside its levels.");
    first_row[g] = static_cast<int>(i);
    totals[g] += weights != nullptr ? weights[i] : 1;
  }
  Matrix means(groups.count, design.width());
  for (Index j = 0; j < design.width(); ++j) {
    for_each_tile({0, groups.count, first_row.data()},
                  [&](Rows rows) { design.column(j).fill(rows, means.column(j) + rows.begin); });
  }
  Matrix sums(groups.count, design.width());
  group_sums(design, groups, weights, means.in(), sums.out());
  for (Index j = 0; j < design.width(); ++j) {
    for (Index g = 0; g < groups.count; ++g) {
      if (totals[g] > 0) means(g, j) += sums(g, j) / totals[g];
    }
  }
  return means;
}

// X'X is the sum of a part within the factor's levels, where its own columns vanish, and one row
// of means per level. So the pass over the data is as narrow as the model without the factor.
TriangularFactor factorise_by_level(const Design& design, const IndicatorSet& set,
                                    const double* weights) {
  Indices others;
  for (Index j = 0; j < design.width(); ++j) {
    if (!std::binary_search(set.columns.begin(), set.columns.end(), j)) others.push_back(j);
  }
  const Design narrow = design.select(others);
  const Groups groups{set.codes, length(set.column_of_code) - 1};
  Vector totals(groups.count);
  const Matrix means = group_means(narrow, groups, weights, totals);

  const TriangularFactor within =
      factorise_rows(design.rows(), narrow.width(), &narrow, [&](Rows rows, Tile& tile) {
        narrow.fill(rows, tile);
        const int* codes = set.codes + rows.begin;
        for (Index j = 0; j < narrow.width(); ++j) {
          double* values = tile.column(j);
          const double* mean = means.column(j);
          for (Index i = 0; i < rows.count; ++i) values[i] -= mean[codes[i] - 1];
        }
        if (weights != nullptr) tile.weight_rows(weights, rows);
      });

  const Index summary_rows = groups.count + narrow.width();
  return factorise_rows(summary_rows, design.width(), nullptr, [&](Rows rows, Tile& tile) {
    for (const Index j : set.columns) std::fill_n(tile.column(j), rows.count, 0.0);
    for (Index i = 0; i < rows.count; ++i) {
      const Index g = rows[i];
      const bool is_level = g < groups.count;
      const double root = is_level ? std::sqrt(totals[g]) : 0;
      for (Index k = 0; k < narrow.width(); ++k) {
        tile.column(others[k])[i] = is_level ? root * means(g, k) : within.row(g - groups.count)[k];
      }
      if (is_level && set.column_of_code[g + 1] >= 0) {
        tile.column(set.column_of_code[g + 1])[i] = root;
      }
    }
  });
}

}  // namespace

TriangularFactor::TriangularFactor(Index width)
    : width_(width), stride_(round_up(width, kColumnPadding)), entries_(stride_ * stride_) {}

TriangularFactor::TriangularFactor(MatrixIn upper) : TriangularFactor(upper.columns) {
  for (Index j = 0; j < width_; ++j) {
    for (Index i = 0; i <= j; ++i) row(i)[j] = upper(i, j);
  }
}

void TriangularFactor::merge(const TriangularFactor& other) {
  constexpr Index kBandRows = 128;  // Short bands skip more of the triangle's zeros.
  Tile tile(std::min(width_, kBandRows), width_);
  for (Index begin = 0; begin < width_; begin += kBandRows) {
    checkpoint();
    const Index count = std::min(kBandRows, width_ - begin);
    for (Index j = begin; j < width_; ++j) {
      for (Index i = 0; i < count; ++i) tile.column(j)[i] = other.row(begin + i)[j];
    }
    kernels().fold(row(0), tile.view(count), begin, width_, nullptr);
  }
}

void TriangularFactor::eliminate(Index j) {
  double* spare = row(j);
  for (Index k = j + 1; k < width_; ++k) {
    if (spare[k] == 0) continue;
    const double norm = std::hypot(row(k)[k], spare[k]);
    kernels().rotate(row(k)[k] / norm, spare[k] / norm, width_ - k, row(k) + k, spare + k);
    spare[k] = 0;
  }
}

void TriangularFactor::copy_to(MatrixOut upper) const {
  for (Index j = 0; j < width_; ++j) {
    for (Index i = 0; i <= j; ++i) upper(i, j) = row(i)[j];
    std::fill(upper.column(j) + j + 1, upper.column(j) + width_, 0.0);
  }
}

TriangularFactor factorise(const Design& design, const double* weights) {
  const IndicatorSet* set = widest_factor(design);
  if (set == nullptr || design.rows() < 2 * length(set->column_of_code)) {
    return factorise_dense(design, weights);
  }
  return factorise_by_level(design, *set, weights);
}

}  // namespace whylm
