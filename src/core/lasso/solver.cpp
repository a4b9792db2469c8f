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
    features_.append_columns(f, usable_columns_);
    if (!features_.is_penalised(f)) unpenalised.push_back(f);
    const double scale = features_.columns(f) > 1
                             ? 1
                             : features_.basis(f, 0, 0) *
                                   std::sqrt(moments.mean_square(features_.first_column(f)));
    largest_scale_ = std::max(largest_scale_, scale);
  }
  working_.add(unpenalised);
  working_.solve(kHugeLambda, tolerance(0));
  moments_.set_coefficients(working_.coefficients());
  measure(usable_, usable_columns_);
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

void LassoSolver::measure(const Indices& which, const Indices& columns) {
  Vector by_column(columns.size());
  moments_.gradient(columns, by_column.data());
  Vector own;
  const double* next = by_column.data();
  worst_member_ = 0;
  for (const Index f : which) {
    own.resize(features_.rank(f));
    features_.to_coordinates(f, next, own.data());
    next += features_.columns(f);
    double squares = 0;
    for (const double value : own) squares += value * value;
    pulls_[f] = std::sqrt(squares);
    if (working_.contains(f)) {
      worst_member_ = std::max(worst_member_, working_.check(f, own.data()));
    }
  }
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
  const auto strength = [&](Index f) {
    return features_.lasso_weight(f) > 0 ? pulls_[f] / features_.lasso_weight(f) : kInfinity;
  };
  std::stable_sort(candidates.begin(), candidates.end(),
                   [&](Index a, Index b) { return strength(a) > strength(b); });
  candidates.resize(std::min(length(candidates), 16 + working_.active_count() / 8));
  working_.add(candidates);
  return !candidates.empty();
}

// Solves until no feature violates optimality, and returns the worst violation left.
double LassoSolver::settle(double lambda, const Indices& promising) {
  constexpr int kMostRefinements = 4;
  for (int refinements = 0;;) {
    const double limit = tolerance(lambda);
    working_.solve(lambda, limit);
    moments_.set_coefficients(working_.coefficients());

    const Indices watched = outsiders_above(promising, 0, -1);
    Indices columns;
    for (const Index f : watched) features_.append_columns(f, columns);
    measure(watched, columns);
    if (admit_strongest(outsiders_above(watched, lambda, limit))) continue;

    measure(usable_, usable_columns_);
    const Indices violators = outsiders_above(usable_, lambda, 0);
    if (admit_strongest(outsiders_above(violators, lambda, limit))) continue;
    if (worst_member_ > 4 * tolerance(lambda) && ++refinements <= kMostRefinements) continue;

    double worst = worst_member_;
    for (const Index f : violators) {
      worst = std::max(worst, pulls_[f] - lambda * features_.lasso_weight(f));
    }
    return worst;
  }
}

LassoPoint LassoSolver::solve(double lambda) {
  // The sequential strong rule: a gradient rarely moves faster than lambda does.
  const Indices promising = outsiders_above(usable_, lambda - std::abs(last_lambda_ - lambda), 0);
  admit_strongest(outsiders_above(promising, lambda, 0));
  const double worst = settle(lambda, promising);
  last_lambda_ = lambda;

  const double square = moments_.mean_square(moments_.width());
  const double scale = std::max(lambda, kLeastLambda * lambda_max_);
  return {lambda, working_.coefficients(), working_.selected(), scale > 0 ? worst / scale : 0,
          square > 0 ? working_.explained_square() / square : 0};
}

}  // namespace whylm
