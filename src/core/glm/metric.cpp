#include "core/glm/metric.h"

#include <numeric>

#include "core/linalg/triangle.h"
#include "core/ols/rank.h"

namespace whylm {
namespace {

double column_squares(const Matrix& triangle, const Levels& levels, Index k) {
  const double* column = triangle.column(k);
  double squares = std::inner_product(column, column + k + 1, column, 0.0);
  for (Index g = 0; g < levels.count(); ++g) {
    squares += levels.totals[g] * levels.means(g, k) * levels.means(g, k);
  }
  return squares;
}

// The multiples of the levels that were taken from a column add to its rounding error.
ColumnScales other_scales(const LeastSquaresProblem& problem, const Indices& others,
                          double total_weight) {
  const Levels& levels = problem.factor.levels;
  ColumnScales scales;
  for (Index k = 0; k < length(others); ++k) {
    double size = std::sqrt(column_squares(problem.factor.rest, levels, k));
    for (Index g = 0; g < levels.count(); ++g) {
      size += std::sqrt(levels.totals[g]) * std::abs(levels.means(g, k));
    }
    scales.shifted.push_back(size);
    scales.raw.push_back(size + std::abs(problem.shift[others[k]]) * std::sqrt(total_weight));
  }
  return scales;
}

// Those that have weight, with the means of some columns.
Levels weighted_levels(const Levels& all, const Indices& means) {
  Levels some{{}, {}, Matrix(all.count(), length(means))};
  for (Index g = 0; g < all.count(); ++g) {
    if (!(all.totals[g] > 0)) continue;
    for (Index k = 0; k < length(means); ++k) some.means(some.count(), k) = all.means(g, means[k]);
    some.columns.push_back(all.columns[g]);
    some.totals.push_back(all.totals[g]);
  }
  some.means.crop(some.count(), length(means));
  return some;
}

}  // namespace

Vector Metric::newton_step(const Vector& gradient) const {
  const Index count = levels.count();
  Vector by_level;
  for (const Index j : levels.columns) by_level.push_back(gradient[j]);
  Vector own;
  for (Index k = 0; k < length(kept); ++k) {
    own.push_back(gradient[kept[k]] -
                  kernels().dot(levels.means.column(k), 0, by_level.data(), count));
  }
  forward_substitute(triangle.in(), length(own), own.data());
  back_substitute(triangle.in(), length(own), own.data());
  for (Index g = 0; g < count; ++g) by_level[g] /= levels.totals[g];
  Vector step(gradient.size());
  for (Index k = 0; k < length(kept); ++k) {
    step[kept[k]] = own[k];
    kernels().add_scaled(levels.means.column(k), 0, -own[k], count, by_level.data());
  }
  for (Index g = 0; g < count; ++g) step[levels.columns[g]] = by_level[g];
  return step;
}

double Metric::term_squares(const Vector& coefficients) const {
  double total = 0;
  for (Index k = 0; k < length(kept); ++k) {
    total += column_squares(triangle, levels, k) * coefficients[kept[k]] * coefficients[kept[k]];
  }
  for (Index g = 0; g < levels.count(); ++g) {
    total += levels.totals[g] * coefficients[levels.columns[g]] * coefficients[levels.columns[g]];
  }
  return total;
}

LevelSolution solve_by_level(const LeastSquaresProblem& problem) {
  const Levels& levels = problem.factor.levels;
  const LevelFactor within{{}, problem.factor.rest};
  const Indices others = problem.factor.other_columns();
  const Index width = problem.width() - levels.count();
  const Index constant = problem.intercept ? 0 : width;
  Metric metric{{}, Matrix(width, width), column_squares(within.rest, levels, constant)};
  Matrix inverse(width, width);
  const RankDecision rank(within, within.expand(metric.triangle.out()),
                          other_scales(problem, others, metric.total_weight), problem.rows,
                          inverse.out());
  const Index count = length(rank.kept());
  metric.triangle.reshape(count, count);
  for (const Index k : rank.kept()) metric.kept.push_back(others[k]);
  metric.levels = weighted_levels(levels, rank.kept());

  const auto combination = [&](Index target) {
    Vector slopes = rank.regress(target).slopes;
    slopes.resize(count);
    const Vector by_level = levels.coefficients(target, rank.kept(), slopes);
    for (Index g = 0; g < levels.count(); ++g) {
      if (levels.totals[g] > 0) slopes.push_back(by_level[g]);
    }
    return slopes;
  };
  Vector coefficients = combination(length(others) - 1);
  Vector ones = rank.regress(constant).dependent() ? combination(constant) : Vector();
  return {std::move(metric), std::move(coefficients), std::move(ones)};
}

}  // namespace whylm
