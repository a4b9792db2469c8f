#include "core/linalg/level_factor.h"

#include <cmath>
#include <utility>

#include "core/linalg/products.h"
#include "core/linalg/triangle.h"

namespace whylm {
namespace {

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

// Means are measured from each group's heaviest row, so one that is constant among the rows with
// weight comes out exactly.
Matrix group_means(const Design& design, Groups groups, const double* weights, Vector& totals) {
  std::vector<int> origins(groups.count);
  Vector heaviest(groups.count);
  for (Index i = design.rows() - 1; i >= 0; --i) {
    const Index g = groups.codes[i] - 1;
    if (g < 0 || g >= groups.count) throw Error("column", "A factor has codes outside its levels.");
    const double weight = weights != nullptr ? weights[i] : 1;
    const int is_heaviest = weight >= heaviest[g] ? 1 : 0;
    origins[g] += is_heaviest * (static_cast<int>(i) - origins[g]);
    heaviest[g] = std::max(heaviest[g], weight);
    totals[g] += weight;
  }
  Matrix means(groups.count, design.width());
  for (Index j = 0; j < design.width(); ++j) {
    for_each_tile({0, groups.count, origins.data()},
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

Indices complement(const Indices& sorted, Index width) {
  Indices others;
  for (Index j = 0, next = 0; j < width; ++j) {
    if (next < length(sorted) && sorted[next] == j) {
      ++next;
    } else {
      others.push_back(j);
    }
  }
  return others;
}

// For the columns of a square matrix, in runs long enough that threads seldom share a new page.
template <typename Body>
void for_column_runs(Index columns, Body body) {
  constexpr Index kRun = 256;
  parallel_for((columns + kRun - 1) / kRun, static_cast<double>(columns * columns), [&](Index run) {
    for (Index j = run * kRun; j < std::min(columns, (run + 1) * kRun); ++j) {
      checkpoint_at(j);
      body(j);
    }
  });
}

Matrix upper_of(const TriangularFactor& factor) {
  Matrix upper(factor.width(), factor.width());
  factor.copy_to(upper.out());
  return upper;
}

void add_rows(const Matrix& rows, const Vector& weights, TriangularFactor& factor) {
  factor.merge(factorise_rows(Design::of_matrix(rows.in()), weights.data(), {}));
}

// From the last level back, each row of means is rotated against the rows of the earlier other
// columns, which leaves its own row of the triangle. Here rows list the other columns and then the
// levels in that order, so that their zeros come last. Only their first `entries` are formed.
class LevelSweep {
 public:
  LevelSweep(const LevelFactor& factor, Index entries)
      : levels_(factor.levels),
        order_(factor.other_columns()),
        others_(entries, factor.rest.columns()) {
    order_.insert(order_.end(), levels_.columns.rbegin(), levels_.columns.rend());
    for (Index k = 0; k < others_.columns(); ++k) {
      for (Index i = 0; i <= k; ++i) others_(k, i) = factor.rest(i, k);
    }
  }

  const Indices& order() const { return order_; }
  const Matrix& others() const { return others_; }

  // For each place after the other columns, in turn. The `row` starts as zeros.
  void rotate(Index at, double* row) {
    const Index g = length(order_) - 1 - at;
    const Index entries = std::min(at + 1, others_.rows());
    const double size = std::sqrt(levels_.totals[g]);
    if (at < entries) row[at] = size;
    for (Index k = 0; k < others_.columns(); ++k) row[k] = size * levels_.means(g, k);
    for (Index k = 0; k < others_.columns() && order_[k] < order_[at]; ++k) {
      if (row[k] == 0) continue;
      const double norm = std::hypot(others_(k, k), row[k]);
      kernels().rotate(others_(k, k) / norm, row[k] / norm, entries - k, &others_(k, k), row + k);
      row[k] = 0;
    }
  }

 private:
  const Levels& levels_;
  Indices order_;
  Matrix others_;
};

}  // namespace

Vector Levels::coefficients(Index target, const Indices& used, const Vector& slopes) const {
  Vector result(count());
  for (Index g = 0; g < count(); ++g) {
    result[g] = means(g, target);
    for (Index k = 0; k < length(used); ++k) result[g] -= slopes[k] * means(g, used[k]);
  }
  return result;
}

Indices LevelFactor::other_columns() const { return complement(levels.columns, width()); }

// What the two means of a level differ by is no longer between levels, but within one.
void LevelFactor::merge(const LevelFactor& other) {
  TriangularFactor within(rest.in());
  within.merge(TriangularFactor(other.rest.in()));
  Matrix gaps(levels.count(), rest.columns());
  Vector weights(levels.count());
  for (Index g = 0; g < levels.count(); ++g) {
    const double own = levels.totals[g];
    if (other.levels.totals[g] == 0) continue;
    levels.totals[g] += other.levels.totals[g];
    const double share = other.levels.totals[g] / levels.totals[g];
    weights[g] = own * share;
    for (Index k = 0; k < rest.columns(); ++k) {
      gaps(g, k) = other.levels.means(g, k) - levels.means(g, k);
      // From the heavier side, whose digits are the ones that count.
      levels.means(g, k) = share > 0.5
                               ? other.levels.means(g, k) - own / levels.totals[g] * gaps(g, k)
                               : levels.means(g, k) + share * gaps(g, k);
    }
  }
  if (levels.count() > 0) add_rows(gaps, weights, within);
  rest = upper_of(within);
}

SplitTriangle LevelFactor::expand(MatrixOut lead) const {
  constexpr Index kBandRows = 32;
  SplitTriangle upper{lead, Matrix(width(), width() - lead.columns)};
  for_column_runs(lead.columns, [&](Index j) { std::fill_n(lead.column(j), lead.rows, 0.0); });
  if (levels.count() == 0) {
    for_column_runs(width(), [&](Index j) { std::copy_n(rest.column(j), j + 1, upper.column(j)); });
    return upper;
  }
  const Index narrow = rest.columns();
  LevelSweep sweep(*this, width());
  const Indices& order = sweep.order();
  const auto write = [&](const Matrix& rows, Index first, Index count, Index entries) {
    for (Index k = 0; k < entries; ++k) {
      double* column = upper.column(order[k]);
      for (Index i = 0; i < count; ++i) {
        if (order[first + i] <= order[k]) column[order[first + i]] = rows(k, i);
      }
    }
  };
  Matrix band(round_up(width(), 16) + 8, kBandRows);
  for (Index first = narrow; first < width(); first += kBandRows) {
    checkpoint();
    const Index end = std::min(first + kBandRows, width());
    for (Index at = first; at < end; ++at) {
      std::fill_n(band.column(at - first), end, 0.0);
      sweep.rotate(at, band.column(at - first));
    }
    write(band, first, end - first, end);
  }
  write(sweep.others(), 0, narrow, width());
  return upper;
}

Vector LevelFactor::last_column() const {
  const Index narrow = rest.columns();
  LevelSweep sweep(*this, narrow);
  Vector column(width());
  Vector row(narrow);
  for (Index at = narrow; at < width(); ++at) {
    checkpoint_at(at);
    sweep.rotate(at, row.data());
    column[sweep.order()[at]] = row.back();
  }
  for (Index k = 0; k < narrow; ++k) column[sweep.order()[k]] = sweep.others()(narrow - 1, k);
  return column;
}

// Above its diagonal, X'X R^-1 = R' is zero. A level's row of X'X is its total times its indicator
// and its means, so its row of the inverse follows from those of the other columns.
void LevelFactor::invert(MatrixIn triangle, const Indices& kept, MatrixOut inverse) const {
  const Index rank = length(kept);
  if (!is_mostly_levels()) {
    std::copy_n(Triangle(triangle).inverse().column(0), rank * rank, inverse.data);
    return;
  }
  Indices position(width(), -1);
  for (Index i = 0; i < rank; ++i) position[kept[i]] = i;
  const Indices others = other_columns();
  Matrix rows(rank, length(others));
  Matrix slopes(rank, length(others));
  for (Index k = 0; k < length(others); ++k) {
    checkpoint();
    if (position[others[k]] < 0) continue;
    rows(position[others[k]], k) = slopes(position[others[k]], k) = 1;
    forward_substitute(triangle, rank, rows.column(k));
    for (Index g = 0; g < levels.count(); ++g) {
      const Index at = position[levels.columns[g]];
      if (at >= 0) slopes(at, k) = -levels.means(g, k);
    }
  }
  for_column_runs(rank, [&](Index j) {
    std::fill_n(inverse.column(j), rank, 0.0);
    for (Index k = 0; k < length(others); ++k) {
      if (rows(j, k) != 0)
        kernels().add_scaled(slopes.column(k), 0, rows(j, k), j, inverse.column(j));
    }
    inverse(j, j) = 1 / triangle(j, j);
  });
}

// Within a level the factor's own columns vanish, so the pass over the data is as narrow as the
// model without it.
LevelFactor factorise(const Design& design, const double* weights) {
  const IndicatorSet* set = widest_factor(design);
  if (set == nullptr) return {{}, upper_of(factorise_rows(design, weights, {}))};
  const Design narrow = design.select(complement(set->columns, design.width()));
  const Groups groups{set->codes, length(set->column_of_code) - 1};
  Vector totals(groups.count);
  const Matrix means = group_means(narrow, groups, weights, totals);
  TriangularFactor within = factorise_rows(narrow, weights, {set->codes, means.in()});

  Levels levels{set->columns, {}, Matrix(length(set->columns), narrow.width())};
  for (const Index j : set->columns) {
    const Index g = design.column(j).parts.front().level - 1;
    for (Index k = 0; k < narrow.width(); ++k) levels.means(length(levels.totals), k) = means(g, k);
    levels.totals.push_back(std::exchange(totals[g], 0));
  }
  // The levels that are left have no column.
  add_rows(means, totals, within);
  return {std::move(levels), upper_of(within)};
}

}  // namespace whylm
