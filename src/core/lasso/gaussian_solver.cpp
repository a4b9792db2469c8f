#include <optional>

#include "core/lasso/descent.h"

namespace whylm {
namespace {

// Starts with Newton steps on a working set, which are exact however the columns correlate. It
// turns to descent on the rows when that looks cheaper, and back for good if descent proves slow.
class GaussianSolver final : public LassoSolver {
 public:
  // glmnet scales the response too, which divides the ridge part by its spread.
  GaussianSolver(Moments& moments, const Penalty& penalty)
      : LassoSolver(moments, penalty, std::sqrt(moments.mean_square(moments.width())), false) {
    admit(holds_all_ ? usable_ : unpenalised());
    const std::vector<LassoPoint> found = by_descent({kHugeLambda});
    double noise = 0;
    if (found.empty()) {
      admit(outsiders_above(unpenalised(), 0, -1));
      working_.solve(kHugeLambda, tolerance(0));
      measure(usable_);
    } else {
      const SparseCoefficients& start = found.front().coefficients;
      record_pulls(usable_, moments_.gradients({start}, features_.columns_of(usable_)).column(0));
      for (const Index f : unpenalised()) noise = std::max(noise, 16 * pulls_[f]);
    }
    find_lambda_max(penalty, std::max(noise, tolerance(0)));
    last_lambda_ = lambda_max_;
  }

  std::vector<LassoPoint> solve_together(const Vector& lambdas) override;
  Index batch_size() const override {
    if (descent_) return 2 * kMostLanes;
    return has_many_features() ? kBatch : 1;
  }
  double batch_span() const override { return descent_ ? 0.2 : LassoSolver::batch_span(); }
  double held_out_error(const LassoPoint& point) const override {
    return moments_.held_out_error(point.coefficients);
  }

 private:
  bool is_one_factor_and_few() const;
  double tolerance(double lambda) const;
  double measure(const Indices& which);
  void admit(const Indices& features);
  bool admit_strongest(const Indices& candidates);
  LassoPoint solve_among(double lambda, const Indices& among);
  std::vector<LassoPoint> by_newton(const Vector& lambdas);
  bool prefers_descent(const Indices& members) const;
  std::vector<LassoPoint> by_descent(const Vector& lambdas);

  double last_lambda_ = 0;  // of the working set
  Indices members_;
  std::optional<DescentStart> descent_;  // set while descent is the route
  std::optional<DenseBlock> block_;
  // Then the working set has every product from the start, and the rows are not read again.
  const bool holds_all_ = is_one_factor_and_few();
  bool may_descend_ = moments_.rows() != nullptr && !holds_all_;
};

// The products of such features are linear in the levels, and few rounds of conjugate gradients
// solve them however they correlate.
bool GaussianSolver::is_one_factor_and_few() const {
  constexpr Index kMostOthers = 20;
  Index wide = 0;
  Index others = 0;
  for (const Index f : usable_) {
    wide += features_.is_wide(f) ? 1 : 0;
    others += features_.is_wide(f) ? 0 : features_.columns(f);
  }
  return wide == 1 && others <= kMostOthers;
}

// A share of lambda, or what rounding leaves of a gradient if that is more.
double GaussianSolver::tolerance(double lambda) const {
  const double size = std::sqrt(moments_.mean_square(moments_.width())) + working_.absolute_sum();
  return std::max(kPrecision * std::min(lambda, lambda_max_),
                  16 * kEpsilon * size * features_.largest_scale());
}

double GaussianSolver::measure(const Indices& which) {
  if (which.empty()) return 0;
  return record_pulls(
      which, moments_.gradients({working_.coefficients()}, features_.columns_of(which)).column(0));
}

// A small problem is quick either way, and Newton steps give it more digits.
bool GaussianSolver::prefers_descent(const Indices& members) const {
  constexpr Index kSmall = 100;
  const RouteCosts costs(moments_, features_, members);
  return costs.coordinates > kSmall && costs.descent < costs.newton;
}

// Admits none if they would make descent the cheaper route, and turns to that.
void GaussianSolver::admit(const Indices& features) {
  if (features.empty() || descent_) return;
  Indices members = members_;
  members.insert(members.end(), features.begin(), features.end());
  if (may_descend_ && prefers_descent(members)) {
    descent_ = DescentStart{members_, working_.coordinates(), {}, last_lambda_};
    return;
  }
  members_ = std::move(members);
  // With no coefficients, the residuals are the response.
  const Matrix with_response =
      moments_.gradients({SparseCoefficients()}, features_.columns_of(features));
  working_.add(
      features,
      [&](Index j, const Indices& columns, double* out) { moments_.products(j, columns, out); },
      with_response.column(0), holds_all_ ? std::optional(LevelProducts()) : std::nullopt);
}

bool GaussianSolver::admit_strongest(const Indices& candidates) {
  admit(strongest(candidates, 16 + working_.active_count() / 8));
  return !candidates.empty() && !descent_;
}

LassoPoint GaussianSolver::solve_among(double lambda, const Indices& among) {
  constexpr int kMostRefinements = 4;
  // The sequential strong rule: a gradient rarely moves faster than lambda does.
  const Indices promising = outsiders_above(among, lambda - std::abs(last_lambda_ - lambda), 0);
  // With sums a spare member costs little, and a late one costs another round.
  admit_strongest(moments_.rows() == nullptr ? promising : outsiders_above(promising, lambda, 0));
  last_lambda_ = lambda;
  for (int refinements = 0;;) {
    const double limit = tolerance(lambda);
    working_.solve(lambda, limit);
    measure(outsiders_above(promising, 0, -1));
    if (admit_strongest(outsiders_above(promising, lambda, limit))) continue;
    const double worst_member = holds_all_ ? working_.check_all() : measure(among);
    if (admit_strongest(outsiders_above(among, lambda, limit))) continue;
    if (worst_member > 4 * tolerance(lambda) && ++refinements <= kMostRefinements) continue;

    const double square = moments_.mean_square(moments_.width());
    return {lambda,
            working_.coefficients(),
            working_.selected(),
            relative(std::max(worst_member, worst_excess(among, lambda)), lambda),
            square > 0 ? working_.explained_square() / square : 0,
            moments_.centre(moments_.width())};
  }
}

// Solves among the likeliest features, and then checks all the solutions against the rest.
std::vector<LassoPoint> GaussianSolver::by_newton(const Vector& lambdas) {
  if (length(lambdas) == 1) return {solve_among(lambdas.front(), usable_)};
  const auto [likely, rest] = split_by_promise();
  std::vector<LassoPoint> points;
  std::vector<SparseCoefficients> solutions;
  for (const double lambda : lambdas) {
    points.push_back(solve_among(lambda, likely));
    if (descent_) return {};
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
  for (const Index s : failed) points[s] = solve_among(lambdas[s], usable_);
  return points;
}

// Returns nothing if descent is not the route, or has just ceased to be. All tasks have the same
// start, so the thread count changes nothing.
std::vector<LassoPoint> GaussianSolver::by_descent(const Vector& lambdas) {
  constexpr double kDescentPrecision = 7e-7;
  if (!descent_) return {};
  const DescentStart start = *descent_;
  const DenseBlock& block = block_ ? *block_ : block_.emplace(moments_, features_, usable_);
  const Index tasks = (length(lambdas) + kMostLanes - 1) / kMostLanes;
  std::vector<LassoPoint> points(lambdas.size());
  Indices solved(tasks);
  parallel_for(tasks, 10 * RouteCosts(moments_, features_, start.members).sweep, [&](Index task) {
    const Index first = length(lambdas) * task / tasks;
    const Vector own(lambdas.begin() + first,
                     lambdas.begin() + length(lambdas) * (task + 1) / tasks);
    Vector tolerances;
    for (const double lambda : own) {
      tolerances.push_back(kDescentPrecision * lambda_scale(std::min(lambda, lambda_max_)));
    }
    Descent descent(moments_, features_, usable_, block, own, tolerances);
    if (!descent.solve(start)) return;
    solved[task] = 1;
    for (Index s = 0; s < length(own); ++s) points[first + s] = descent.point(s);
    if (task == tasks - 1) descent_ = descent.last_solution();
  });
  if (std::count(solved.begin(), solved.end(), 0) > 0) {
    descent_.reset();
    may_descend_ = false;
    return {};
  }
  for (LassoPoint& point : points) point.optimality = relative(point.optimality, point.lambda);
  return points;
}

std::vector<LassoPoint> GaussianSolver::solve_together(const Vector& lambdas) {
  if (!descent_) {
    std::vector<LassoPoint> points = by_newton(lambdas);
    if (!descent_) return points;
  }
  if (std::vector<LassoPoint> points = by_descent(lambdas); !points.empty()) return points;
  // The working set has fallen behind, and catches up by way of nearer lambdas.
  admit(outsiders_above(unpenalised(), 0, -1));
  while (std::min(last_lambda_, lambda_max_) / 2 > std::max(lambdas.front(), 1e-4 * lambda_max_)) {
    solve_among(std::min(last_lambda_, lambda_max_) / 2, usable_);
  }
  return by_newton(lambdas);
}

}  // namespace

std::unique_ptr<LassoSolver> gaussian_solver(Moments& moments, const Penalty& penalty) {
  return std::make_unique<GaussianSolver>(moments, penalty);
}

}  // namespace whylm
