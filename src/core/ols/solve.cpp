#include "core/ols/solve.h"

#include <cmath>

#include "core/ols/rank.h"

namespace whylm {
namespace {

// Column norms, means and spreads, read off the factor before any column is eliminated.
ColumnScales describe_columns(const LeastSquaresProblem& problem, const SplitTriangle& upper,
                              LeastSquaresSolution& solution) {
  const Index constant = problem.constant();
  const double* ones = upper.column(constant);
  const double weight = kernels().dot(ones, 0, ones, constant + 1);
  ColumnScales scales{Vector(upper.width()), Vector(upper.width())};
  Vector deviation(constant + 1);
  for (Index j = 0; j < upper.width(); ++j) {
    checkpoint_at(j);
    // The constant has no part in the rows below its own.
    const double* column = upper.column(j);
    const Index head = std::min(j, constant) + 1;
    const double beyond = kernels().dot(column + head, 0, column + head, j + 1 - head);
    const double shifted_mean = kernels().dot(column, 0, ones, head) / weight;
    std::fill(std::copy_n(column, head, deviation.begin()), deviation.end(), 0.0);
    kernels().add_scaled(ones, 0, -shifted_mean, constant + 1, deviation.data());
    const double centred_squares =
        beyond + kernels().dot(deviation.data(), 0, deviation.data(), constant + 1);
    const double mean = shifted_mean + problem.shift[j];
    scales.shifted[j] = std::sqrt(beyond + kernels().dot(column, 0, column, head));
    scales.raw[j] = std::sqrt(centred_squares + weight * mean * mean);
    if (!problem.intercept && j == constant) continue;
    solution.means.push_back(mean);
    solution.spreads.push_back(std::sqrt(centred_squares / weight));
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

}  // namespace

LeastSquaresSolution solve_least_squares(const LeastSquaresProblem& problem, MatrixOut triangle,
                                         MatrixOut root) {
  LeastSquaresSolution solution;
  const Index response = problem.factor.width() - 1;
  const Index width = problem.width();
  SplitTriangle upper = problem.factor.expand(triangle);
  const ColumnScales scales = describe_columns(problem, upper, solution);
  const RankDecision rank(problem.factor, std::move(upper), scales, problem.rows, root);
  const Indices& kept = rank.kept();

  Vector shifts;
  for (const Index j : kept) shifts.push_back(problem.shift[j]);
  Vector sensitivity(kept.size());
  for (Index j = 0; j < length(kept); ++j) {
    double* column = rank.inverse().column(j);
    if (problem.intercept) column[0] -= kernels().dot(shifts.data() + 1, 0, column + 1, j);
    kernels().add_product(column, column, j + 1, sensitivity.data());
  }
  for (double& value : sensitivity) value = std::sqrt(value);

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
  return solution;
}

}  // namespace whylm
