#include "core/lasso/solver.h"

namespace whylm {
namespace {

// A lambda at which only unpenalised features are in.
constexpr double kHugeLambda = 1e250;

// As in glmnet, ridge regression starts where an elastic net with this alpha would.
constexpr double kLeastAlpha = 1e-3;

// Violations are measured against at least this share of lambda_max, as lambda may be zero.
constexpr double kLeastLambda = 1e-7;

}  // namespace

LassoSolver::LassoSolver(Moments& moments, const Penalty& penalty)
    : moments_(moments),
      features_(moments, penalty),
      working_(moments, features_),
      pulls_(features_.count()) {
  Indices unpenalised;
  for (Index f = 0; f < features_.count(); ++f) {
    if (features_.rank(f) == 0) continue;
    usable_.push_back(f);
    if (!features_.is_penalised(f)) unpenalised.push_back(f);
    const double scale =
        features_.columns(f) > 1
            ? 1
            : features_.basis(f, 0, 0) * std::sqrt(moments.mean_square(features_.first_column(f)));
    largest_scale_ = std::max(largest_scale_, scale);
  }
  working_.add(unpenalised);
  working_.solve(kHugeLambda, tolerance(0));
  measure(usable_);
  for (const Index f : usable_) {
    if (!features_.is_penalised(f) || pulls_[f] <= tolerance(0)) continue;
    const double weight = penalty.factors[f] * std::sqrt(features_.rank(f));
    lambda_max_ = std::max(lambda_max_, pulls_[f] / weight / std::max(penalty.alpha, kLeastAlpha));
  }
  last_lambda_ = lambda_max_;
}

// A billionth of lambda, or what rounding leaves of a gradient if that is more.
double LassoSolver::tolerance(double lambda) const {
  const double size = std::sqrt(moments_.mean_square(moments_.width())) + working_.absolute_sum();
  return std::max(1e-9 * std::min(lambda, lambda_max_), 16 * kEpsilon * size * largest_scale_);
}

double LassoSolver::relative(double violation, double lambda) const {
  const double scale = std::max(lambda, kLeastLambda * lambda_max_);
  return scale > 0 ? violation / scale : 0;
}

// Returns the worst violation among those features that are in the working set.
double LassoSolver::record_pulls(const Indices& which, const double* by_column) {
  Vector own;
  double worst = 0;
  for (const Index f : which) {
    if (features_.columns(f) == 1 && !working_.contains(f)) {
      pulls_[f] = std::abs(features_.basis(f, 0, 0) * *by_column++);
      continue;
    }
    own.resize(features_.rank(f));
    features_.to_coordinates(f, by_column, own.data());
    by_column += features_.columns(f);
    double squares = 0;
    for (const double value : own) squares += value * value;
    pulls_[f] = std::sqrt(squares);
    if (working_.contains(f)) worst = std::max(worst, working_.check(f, own.data()));
  }
  return worst;
}

double LassoSolver::measure(const Indices& which) {
  return record_pulls(
      which, moments_.gradients({working_.coefficients()}, features_.columns_of(which)).column(0));
}

double LassoSolver::strength(Index f) const {
  return features_.lasso_weight(f) > 0 ? pulls_[f] / features_.lasso_weight(f) : kInfinity;
}

double LassoSolver::worst_excess(const Indices& which, double lambda) const {
  double worst = 0;
  for (const Index f : outsiders_above(which, lambda, 0)) {
    worst = std::max(worst, pulls_[f] - lambda * features_.lasso_weight(f));
  }
  return worst;
}

Indices LassoSolver::outsiders_above(const Indices& among, double lambda, double margin) const {
  Indices found;
  for (const Index f : among) {
    if (pulls_[f] > lambda * features_.lasso_weight(f) + margin && !working_.contains(f)) {
      found.push_back(f);
    }
  }
  return found;
}

// Correlated features violate together, and a few of them satisfy the rest.
bool LassoSolver::admit_strongest(Indices candidates) {
  std::stable_sort(candidates.begin(), candidates.end(),
                   [&](Index a, Index b) { return strength(a) > strength(b); });
  candidates.resize(std::min(length(candidates), 16 + working_.active_count() / 8));
  working_.add(candidates);
  return !candidates.empty();
}

LassoPoint LassoSolver::solve_among(double lambda, const Indices& among) {
  constexpr int kMostRefinements = 4;
  // The sequential strong rule: a gradient rarely moves faster than lambda does.
  const Indices promising = outsiders_above(among, lambda - std::abs(last_lambda_ - lambda), 0);
  admit_strongest(outsiders_above(promising, lambda, 0));
  last_lambda_ = lambda;
  for (int refinements = 0;;) {
    const double limit = tolerance(lambda);
    working_.solve(lambda, limit);
    measure(outsiders_above(promising, 0, -1));
    if (admit_strongest(outsiders_above(promising, lambda, limit))) continue;
    const double worst_member = measure(among);
    if (admit_strongest(outsiders_above(among, lambda, limit))) continue;
    if (worst_member > 4 * tolerance(lambda) && ++refinements <= kMostRefinements) continue;

    const double square = moments_.mean_square(moments_.width());
    return {lambda, working_.coefficients(), working_.selected(),
            relative(std::max(worst_member, worst_excess(among, lambda)), lambda),
            square > 0 ? working_.explained_square() / square : 0};
  }
}

Index LassoSolver::batch_size() const {
  return length(usable_) > 2000 + 8 * working_.active_count() ? 10 : 1;
}

std::vector<LassoPoint> LassoSolver::solve_together(const Vector& lambdas) {
  if (length(lambdas) == 1) return {solve(lambdas.front())};
  Vector strengths;
  for (const Index f : usable_) strengths.push_back(strength(f));
  const auto cut = strengths.end() - std::min(500 + 6 * working_.active_count(), length(strengths));
  std::nth_element(strengths.begin(), cut, strengths.end());
  Indices likely;
  Indices rest;
  for (const Index f : usable_)
    (strength(f) > *cut || working_.contains(f) ? likely : rest).push_back(f);

  std::vector<LassoPoint> points;
  std::vector<SparseCoefficients> solutions;
  for (const double lambda : lambdas) {
    points.push_back(solve_among(lambda, likely));
    solutions.push_back(points.back().coefficients);
  }
  const Matrix gradients = moments_.gradients(solutions, features_.columns_of(rest));
  Indices failed;
  Vector by_column(gradients.columns());
  for (Index s = 0; s < length(points); ++s) {
    for (Index k = 0; k < gradients.columns(); ++k) by_column[k] = gradients(s, k);
    record_pulls(rest, by_column.data());
    const double excess = worst_excess(rest, lambdas[s]);
    points[s].optimality = std::max(points[s].optimality, relative(excess, lambdas[s]));
    if (excess > tolerance(lambdas[s])) failed.push_back(s);
  }
  for (const Index s : failed) points[s] = solve(lambdas[s]);
  return points;
}

}  // namespace whylm
