#include "core/ols/solve.h"

#include <cmath>
#include <numeric>

#include "core/ols/level_regression.h"

namespace whylm {
namespace {

// Column norms, means and spreads, read off the factor before any column is eliminated.
ColumnScales describe_columns(const LeastSquaresProblem& problem, LeastSquaresSolution& solution) {
  const Levels& levels = problem.factor.levels;
  const Matrix& rest = problem.factor.rest;
  const Index width = problem.factor.width();
  const Index constant = problem.intercept ? 0 : rest.columns() - 2;
  const double* ones = rest.column(constant);
  const double weight = std::accumulate(levels.totals.begin(), levels.totals.end(),
                                        kernels().dot(ones, 0, ones, constant + 1));
  ColumnScales scales{Vector(width), Vector(width)};
  solution.means = solution.spreads = Vector(width);
  const auto describe = [&](Index j, double shifted_mean, double squares, double centred_squares) {
    const double mean = shifted_mean + problem.shift[j];
    scales.shifted[j] = std::sqrt(squares);
    scales.raw[j] = std::sqrt(centred_squares + weight * mean * mean);
    solution.means[j] = mean;
    solution.spreads[j] = std::sqrt(centred_squares / weight);
  };
  for (Index g = 0; g < levels.count(); ++g) {
    const double total = levels.totals[g];
    describe(levels.columns[g], total / weight, total, total * (1 - total / weight));
  }
  const Indices others = problem.factor.other_columns();
  Vector deviation(constant + 1);
  for (Index k = 0; k < length(others); ++k) {
    checkpoint_at(k);
    // The sum over the levels of their totals times a power of their means, less `origin`.
    const auto between = [&](double origin, bool squared) {
      double sum = 0;
      for (Index g = 0; g < levels.count(); ++g) {
        const double gap = levels.means(g, k) - origin;
        sum += levels.totals[g] * gap * (squared ? gap : 1);
      }
      return sum;
    };
    // The constant has no part in the rows below its own.
    const double* column = rest.column(k);
    const Index head = std::min(k, constant) + 1;
    const double beyond = kernels().dot(column + head, 0, column + head, k + 1 - head);
    const double mean = (kernels().dot(column, 0, ones, head) + between(0, false)) / weight;
    std::fill(std::copy_n(column, head, deviation.begin()), deviation.end(), 0.0);
    kernels().add_scaled(ones, 0, -mean, constant + 1, deviation.data());
    describe(others[k], mean, beyond + kernels().dot(column, 0, column, head) + between(0, true),
             beyond + kernels().dot(deviation.data(), 0, deviation.data(), constant + 1) +
                 between(mean, true));
  }
  if (!problem.intercept) {
    solution.means.erase(solution.means.begin() + problem.constant());
    solution.spreads.erase(solution.spreads.begin() + problem.constant());
  }
  solution.total_weight = weight;
  return scales;
}

// Turns the shifted regression of column j on the first kept columns into the unshifted one.
void unshift(const LeastSquaresProblem& problem, const Indices& kept, Index j, Vector& slopes) {
  if (!problem.intercept) return;
  slopes[0] += problem.shift[j];
  for (Index k = 1; k < length(slopes); ++k) slopes[0] -= problem.shift[kept[k]] * slopes[k];
}

// `rank` has kept() and regress(), as RankDecision does. The `sensitivity` of an unshifted
// coefficient is its standard error under noise of size one.
template <typename Regression>
void complete(const LeastSquaresProblem& problem, const Regression& rank,
              const ColumnScales& scales, const Vector& sensitivity,
              LeastSquaresSolution& solution) {
  const Index response = problem.factor.width() - 1;
  const Index width = problem.width();
  const Indices& kept = rank.kept();

  // A slope takes part in a dependency only if rounding error alone could not have produced it.
  const auto dependency = [&](Index j) {
    ColumnFit fit = rank.regress(j);
    unshift(problem, kept, j, fit.slopes);
    for (Index k = 0; k < length(fit.slopes); ++k) {
      if (std::abs(fit.slopes[k]) <= fit.noise * sensitivity[k]) fit.slopes[k] = 0;
    }
    return fit.slopes;
  };
  solution.null_space = Matrix(width, width - length(kept));
  for (Index j = 0, found = 0; j < width; ++j) {
    checkpoint_at(j);
    if (std::binary_search(kept.begin(), kept.end(), j)) continue;
    const Vector slopes = dependency(j);
    for (Index k = 0; k < length(slopes); ++k) solution.null_space(kept[k], found) = -slopes[k];
    solution.null_space(j, found++) = 1;
  }
  if (!problem.intercept && rank.regress(width).dependent()) solution.constant = dependency(width);

  const ColumnFit fit = rank.regress(response);
  solution.effects = fit.projections;
  solution.shifted_coefficients = fit.slopes;
  solution.coefficients = fit.slopes;
  unshift(problem, kept, response, solution.coefficients);
  solution.exact = fit.dependent() || static_cast<double>(length(kept)) >= problem.rows;
  solution.residual_squares = solution.exact ? 0 : fit.residual * fit.residual;

  double size = scales.raw[response];
  for (Index k = 0; k < length(kept); ++k) {
    const double norm = scales.raw[kept[k]];
    size = std::hypot(size, norm * solution.coefficients[k]);
    solution.column_norms.push_back(norm);
    solution.conditioning = std::max(solution.conditioning, norm * sensitivity[k]);
  }
  solution.amplification = std::max(solution.conditioning, size > 0 ? size / fit.residual : 0);
  solution.kept = kept;
}

}  // namespace

LeastSquaresSolution solve_least_squares(const LeastSquaresProblem& problem, MatrixOut triangle,
                                         MatrixOut root) {
  LeastSquaresSolution solution;
  const ColumnScales scales = describe_columns(problem, solution);
  const RankDecision rank(problem.factor, problem.factor.expand(triangle), scales, problem.rows,
                          root);
  Vector shifts;
  for (const Index j : rank.kept()) shifts.push_back(problem.shift[j]);
  Vector sensitivity(shifts.size());
  for (Index j = 0; j < length(shifts); ++j) {
    double* column = rank.inverse().column(j);
    if (problem.intercept) column[0] -= kernels().dot(shifts.data() + 1, 0, column + 1, j);
    kernels().add_product(column, column, j + 1, sensitivity.data());
  }
  for (double& value : sensitivity) value = std::sqrt(value);
  complete(problem, rank, scales, sensitivity, solution);
  return solution;
}

std::optional<LeastSquaresSolution> solve_without_triangle(const LeastSquaresProblem& problem) {
  if (!problem.factor.is_mostly_levels()) return std::nullopt;
  LeastSquaresSolution solution;
  const ColumnScales scales = describe_columns(problem, solution);
  const LevelRegression regression(problem.factor, problem.width(), scales, problem.rows);
  if (!regression.is_clearly_independent()) return std::nullopt;
  const Vector unshifted = regression.sensitivity(problem.intercept ? &problem.shift : nullptr);
  complete(problem, regression, scales, unshifted, solution);
  return solution;
}

}  // namespace whylm
