#include "core/effects/steady.h"

#include <cmath>
#include <numeric>

#include "core/linalg/products.h"

namespace whylm {
namespace {

constexpr int kMostTries = 8;

// A try raises no weight beyond this many times its own and the mean.
constexpr double kMostGrowth = 100;

// If the deviance at `to` is far above what the `problem` at `from` foretold, gives the rows that
// were worse the secant's curvature and the same gradient, and returns true.
bool stiffen(const Reweighting& rows, const Vector& from, const Vector& to, const Vector& shares,
             const Vector& deviances, WorkingProblem& problem) {
  const Vector reached = rows.family(to).deviances;
  const auto offset = [&](Index i) { return rows.data.offset ? rows.data.offset[i] : 0; };
  Vector excess(from.size());
  double foretold = 0;
  double start = 0;
  for (Index i = 0; i < length(from); ++i) {
    if (shares[i] == 0) continue;
    const double move = to[i] - from[i];
    const double miss = problem.response[i] + offset(i) - from[i];
    const double change = problem.weights[i] * move * (move - 2 * miss);
    excess[i] = shares[i] * (reached[i] - deviances[i]) - change;
    if (std::isnan(excess[i])) excess[i] = kInfinity;
    foretold += change;
    start += shares[i] * deviances[i];
  }
  const auto total = [](const Vector& x) { return std::accumulate(x.begin(), x.end(), 0.0); };
  if (total(excess) <= std::abs(foretold) / 2 + start / 100) return false;
  const double mean_weight = total(problem.weights) / static_cast<double>(from.size());
  for (Index i = 0; i < length(from); ++i) {
    if (excess[i] <= 0) continue;
    const double move = to[i] - from[i];
    const double weight = problem.weights[i];
    const double here = from[i] - offset(i);
    problem.weights[i] += std::min(excess[i] / (move * move), kMostGrowth * (weight + mean_weight));
    problem.response[i] = here + (problem.response[i] - here) * weight / problem.weights[i];
  }
  return true;
}

}  // namespace

Reweighted reweight_steadily(const Design& design, const Reweighting& rows, Vector eta, int steps,
                             const Solve& solve) {
  if (!rows.family) return reweight(design, rows, std::move(eta), steps, solve);
  WorkingProblem problem;
  for (int step = 1; step <= steps; ++step) {
    problem = working_problem(rows, eta, design.width(), step);
    const Scoring scoring = rows.family(eta);
    Vector shares = problem.weights;
    for (Index i = 0; i < length(eta); ++i) {
      if (shares[i] > 0) shares[i] /= scoring.weights[i];
    }
    Vector next(eta.size());
    for (int tries = 1;; ++tries) {
      const Vector slopes = solve(problem);
      multiply(design, {slopes.data(), length(slopes), 1}, {next.data(), length(next), 1});
      for (Index i = 0; rows.data.offset && i < length(next); ++i) next[i] += rows.data.offset[i];
      if (tries == kMostTries || !stiffen(rows, eta, next, shares, scoring.deviances, problem))
        break;
    }
    eta = std::move(next);
  }
  return {std::move(problem), std::move(eta)};
}

}  // namespace whylm
