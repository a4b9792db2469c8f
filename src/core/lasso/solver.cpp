#include "core/lasso/solver.h"

namespace whylm {
namespace {

// As in glmnet, ridge regression starts where an elastic net with this alpha would.
constexpr double kLeastAlpha = 1e-3;

// Violations are measured against at least this share of lambda_max, as lambda may be zero.
constexpr double kLeastLambda = 1e-7;

}  // namespace

LassoSolver::LassoSolver(Moments& moments, const Penalty& penalty, double response_scale,
                         bool free_intercept)
    : moments_(moments),
      features_(moments, penalty, response_scale, free_intercept),
      working_(features_),
      pulls_(features_.count()) {
  for (Index f = 0; f < features_.count(); ++f) {
    if (features_.rank(f) > 0) usable_.push_back(f);
  }
}

Indices LassoSolver::unpenalised() const {
  Indices found;
  for (const Index f : usable_) {
    if (!features_.is_penalised(f)) found.push_back(f);
  }
  return found;
}

void LassoSolver::find_lambda_max(const Penalty& penalty, double noise) {
  for (const Index f : usable_) {
    if (!features_.is_penalised(f) || pulls_[f] <= noise) continue;
    const double weight = penalty.factors[f] * std::sqrt(features_.rank(f));
    lambda_max_ = std::max(lambda_max_, pulls_[f] / weight / std::max(penalty.alpha, kLeastAlpha));
  }
}

double LassoSolver::lambda_scale(double lambda) const {
  return std::max(lambda, kLeastLambda * lambda_max_);
}

double LassoSolver::relative(double violation, double lambda) const {
  const double scale = lambda_scale(lambda);
  return scale > 0 ? violation / scale : 0;
}

// Returns the worst violation among those features that are in the working set.
double LassoSolver::record_pulls(const Indices& which, const double* by_column) {
  Vector own;
  double worst = 0;
  for (const Index f : which) {
    if (features_.columns(f) == 1 && !working_.contains(f)) {
      pulls_[f] = std::abs(features_.scale(f) * *by_column++);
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
Indices LassoSolver::strongest(Indices candidates, Index count) const {
  std::stable_sort(candidates.begin(), candidates.end(),
                   [&](Index a, Index b) { return strength(a) > strength(b); });
  candidates.resize(std::min(length(candidates), count));
  return candidates;
}

std::pair<Indices, Indices> LassoSolver::split_by_promise() const {
  Vector strengths;
  for (const Index f : usable_) strengths.push_back(strength(f));
  const auto cut = strengths.end() - std::min(500 + 6 * working_.active_count(), length(strengths));
  std::nth_element(strengths.begin(), cut, strengths.end());
  Indices likely;
  Indices rest;
  for (const Index f : usable_)
    (strength(f) > *cut || working_.contains(f) ? likely : rest).push_back(f);
  return {likely, rest};
}

}  // namespace whylm
