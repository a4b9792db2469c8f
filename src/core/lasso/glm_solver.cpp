#include "core/lasso/glm_solver.h"

#include <tuple>

namespace whylm {
namespace {

// A fold's solution only yields an error, so its last steps would change nothing that is shown.
constexpr double kFoldPrecision = 3e-7;

// A solution this near is enough to tell which features will enter.
constexpr double kRoughPrecision = 0.05;

// Shares of the pull at which a feature would enter. Late members cost more steps than spare ones.
constexpr double kPullToJoin = 0.95;
constexpr double kPullToStay = 0.9;

}  // namespace

GlmSolver::GlmSolver(const GlmData& data, int fold, Moments& moments, const Penalty& penalty)
    : LassoSolver(moments, penalty, 1, moments.has_intercept()),
      likelihood_(data, moments, features_, fold),
      is_narrow_(std::apply(is_cheap, likelihood_.costs(features_.columns_of(usable_)))),
      precision_(fold > 0 ? kFoldPrecision : kPrecision) {
  Vector start;
  if (moments.has_intercept()) {
    members_ = {features_.count() - 1};
    start = {likelihood_.rough_intercept() / features_.largest_scale()};
  }
  searches_.push_back({kHugeLambda, evaluate({start}).front()});
  relinearise(searches_.front());
  iterate(0);
  null_loss_ = searches_.front().at.loss;
  admit(outsiders_above(unpenalised(), 0, -1));
  iterate(0);
  const Indices outsiders = outsiders_above(usable_, 0, -1);
  record_solution_pulls(outsiders, gradients_at(searches_, outsiders), 0);
  find_lambda_max(penalty, 1000 * searches_.front().at.noise);
}

// With many rows to a coefficient, and more than a few columns, reading them is the main cost and
// the curvature changes slowly.
bool GlmSolver::shares_readings() const {
  return !is_narrow_ && likelihood_.rows() > 2000 + 20 * working_.active_count();
}

Index GlmSolver::batch_size() const {
  constexpr Index kMostPredictions = 20'000'000;
  if (!shares_readings() && !has_many_features()) return 1;
  return std::clamp<Index>(kMostPredictions / likelihood_.rows(), 1,
                           shares_readings() ? kBatch / 2 : kBatch);
}

std::vector<LassoPoint> GlmSolver::solve_together(const Vector& lambdas) {
  const auto [likely, rest] = length(lambdas) > 1 && has_many_features()
                                  ? split_by_promise()
                                  : std::pair<Indices, Indices>(usable_, {});
  std::vector<LassoPoint> points;
  std::vector<Search> done;
  const Index together = shares_readings() ? length(lambdas) : 1;
  for (auto next = lambdas.begin(); next != lambdas.end(); next += together) {
    converge(Vector(next, next + together), likely);
    for (const Search& search : searches_) {
      points.push_back(point_of(search));
      if (!rest.empty()) done.push_back(search);
    }
  }
  if (rest.empty()) return points;

  const Matrix gradients = gradients_at(done, rest);
  Indices failed;
  for (Index s = 0; s < length(points); ++s) {
    record_solution_pulls(rest, gradients, s);
    const double excess = worst_excess(rest, lambdas[s]);
    points[s].optimality = std::max(points[s].optimality, relative(excess, lambdas[s]));
    if (excess > kPrecision * lambdas[s]) failed.push_back(s);
  }
  for (const Index s : failed) points[s] = solve(lambdas[s]);
  return points;
}

// A rough search for the last lambda goes ahead, to find the members and guide the others.
void GlmSolver::converge(const Vector& lambdas, const Indices& among) {
  searches_.erase(searches_.begin(), searches_.end() - 1);
  searches_.push_back({lambdas.back(), searches_.front().at});
  searches_.back().guess = extrapolate(lambdas.back());
  if (length(lambdas) == 1) searches_.erase(searches_.begin());
  may_drop_ = true;
  do {
    iterate(kRoughPrecision);
  } while (admit_violators(among, kPullToJoin));
  if (length(lambdas) > 1) search_between(lambdas);
  do {
    iterate(precision_);
  } while (admit_violators(among, 1));
  const Position& last = searches_.back().at;
  for_members([&](Index f, Index at) { pulls_[f] = norm(last.gradient, f, at); });
  for (const Search& search : searches_) remember(search);
}

// The path bends sharply where the selection changes, so the trail starts again there.
void GlmSolver::remember(const Search& search) {
  constexpr Index kMostWaypoints = 5;
  const Vector& beta = search.at.beta;
  const auto is_alike = [](double a, double b) { return (a == 0) == (b == 0); };
  if (!trail_.empty() && !(search.lambda < 0.99 * trail_.back().lambda &&
                           std::equal(beta.begin(), beta.end(), trail_.back().beta.begin(),
                                      trail_.back().beta.end(), is_alike))) {
    trail_.clear();
  }
  if (length(trail_) == kMostWaypoints) trail_.erase(trail_.begin());
  if (search.lambda > 0 && search.lambda < lambda_max_)
    trail_.push_back({search.lambda, beta, search.at.gradient});
}

// The polynomial through the trail, in the log of lambda, if that is no further than it is long.
std::optional<GlmSolver::Waypoint> GlmSolver::extrapolate(double lambda) const {
  if (length(trail_) < 3 || !(lambda < trail_.back().lambda) ||
      lambda * trail_.front().lambda < squared(trail_.back().lambda) / 1.2) {
    return std::nullopt;
  }
  const Index size = length(trail_.back().beta);
  Waypoint guess{lambda, Vector(size), Vector(size)};
  for (const Waypoint& known : trail_) {
    double share = 1;
    for (const Waypoint& other : trail_) {
      if (&other != &known)
        share *= std::log(lambda / other.lambda) / std::log(known.lambda / other.lambda);
    }
    kernels().add_scaled(known.beta.data(), 0, share, size, guess.beta.data());
    kernels().add_scaled(known.gradient.data(), 0, share, size, guess.gradient.data());
  }
  return guess;
}

// Replaces the earlier of two searches by ones that start between them. The guessed losses are
// upper bounds, as the loss is convex, and the first steps replace the guesses.
void GlmSolver::search_between(const Vector& lambdas) {
  iterate(kRoughPrecision);
  const Search from = std::move(searches_.front());
  Search to = std::move(searches_.back());
  searches_.clear();
  const double span = std::min(from.lambda, lambda_max_) - to.lambda;
  for (Index s = 0; s + 1 < length(lambdas); ++s) {
    const double share = span > 0 ? std::min((lambdas[s] - to.lambda) / span, 1.0) : 0;
    Position at = to.at;
    for (const auto field : {&Position::beta, &Position::gradient, &Position::predictor}) {
      Vector& values = at.*field;
      const Vector& other = from.at.*field;
      for (Index k = 0; k < length(values); ++k) values[k] += share * (other[k] - values[k]);
    }
    at.loss += share * (from.at.loss - at.loss);
    searches_.push_back({lambdas[s], std::move(at)});
  }
  searches_.push_back(std::move(to));
}

Matrix GlmSolver::gradients_at(const std::vector<Search>& searches, const Indices& features) {
  std::vector<const Vector*> predictors;
  predictors.reserve(searches.size());
  for (const Search& search : searches) predictors.push_back(&search.at.predictor);
  return likelihood_.gradients(features_.columns_of(features), predictors);
}

void GlmSolver::record_solution_pulls(const Indices& which, const Matrix& gradients,
                                      Index solution) {
  Vector by_column(gradients.columns());
  for (Index k = 0; k < gradients.columns(); ++k) by_column[k] = gradients(solution, k);
  record_pulls(which, by_column.data());
}

// Admits the strongest of the features with `margin` of the pull that they need to enter. Returns
// whether to look again: always after exact solutions were violated, and after rough ones if some
// violators had to wait.
bool GlmSolver::admit_violators(const Indices& among, double margin) {
  const Indices outsiders = outsiders_above(among, 0, -1);
  for (Search& search : searches_) search.excess = 0;
  if (outsiders.empty()) return false;
  const Matrix gradients = gradients_at(searches_, outsiders);
  Indices found;
  for (Index s = 0; s < length(searches_); ++s) {
    Search& search = searches_[s];
    record_solution_pulls(outsiders, gradients, s);
    search.excess = worst_excess(outsiders, search.lambda);
    const Indices above =
        outsiders_above(outsiders, margin * search.lambda, tolerance(search, precision_));
    found.insert(found.end(), above.begin(), above.end());
  }
  std::sort(found.begin(), found.end());
  found.erase(std::unique(found.begin(), found.end()), found.end());
  admit(strongest(found, (16 + working_.active_count() / 4) * (length(searches_) > 1 ? 3 : 1)));
  const Search& last = searches_.back();
  return margin == 1 ? !found.empty()
                     : worst_excess(found, last.lambda) > tolerance(last, precision_);
}

// The features are the last members. If any is wide, they must be all of them.
void GlmSolver::extend_working_set(const Indices& features) {
  Indices wide;
  Indices narrow;
  for (const Index f : members_) (features_.is_wide(f) ? wide : narrow).push_back(f);
  Indices columns = features_.columns_of(wide);
  Index first = length(columns);
  for (const Index f : narrow) {
    features_.append_columns(f, columns);
    if (working_.contains(f)) first = length(columns);
  }
  const Matrix curvatures = likelihood_.curvatures(columns, first);
  std::optional<LevelProducts> levels;
  if (!wide.empty() && features == members_) levels = likelihood_.level_curvatures(features_, wide);
  Index next = 0;
  working_.add(
      features,
      [&](Index, const Indices& others, double* out) {
        std::copy_n(curvatures.column(next++), others.size(), out);
      },
      Vector(features_.columns_of(features).size()).data(), std::move(levels));
}

// Members beyond those in `beta` start from zero.
void GlmSolver::rebuild_working_set(Vector beta) {
  working_.clear();
  extend_working_set(members_);
  beta.resize(working_.coordinates().size());
  working_.start_from(beta);
}

void GlmSolver::admit(const Indices& features) {
  if (features.empty()) return;
  const Indices added = features_.columns_of(features);
  members_.insert(members_.end(), features.begin(), features.end());
  trail_.clear();
  if (std::any_of(features.begin(), features.end(),
                  [&](Index f) { return features_.is_wide(f); })) {
    rebuild_working_set(working_.coordinates());
  } else {
    extend_working_set(features);
  }

  const Matrix gradients = gradients_at(searches_, features);
  Vector by_column(added.size());
  for (Index s = 0; s < length(searches_); ++s) {
    Search& search = searches_[s];
    Position& at = search.at;
    for (Index k = 0; k < length(added); ++k) by_column[k] = gradients(s, k);
    const double* next = by_column.data();
    for (const Index f : features) {
      at.gradient.resize(at.beta.size() + features_.rank(f));
      features_.to_coordinates(f, next, &at.gradient[at.beta.size()]);
      at.beta.resize(at.gradient.size());
      next += features_.columns(f);
    }
    search.violation = std::max(search.violation, violation(at, search.lambda));
    search.idle_steps = 0;
    search.mixer.clear();
  }
}

// Only once for a lambda, so that no feature comes and goes for ever.
void GlmSolver::drop_idle_members() {
  if (!std::exchange(may_drop_, false) || length(searches_) > 1) return;
  Search& search = searches_.front();
  Indices members;
  Vector beta;
  Vector gradient;
  for_members([&](Index f, Index at) {
    const double needed = kPullToStay * search.lambda * features_.lasso_weight(f);
    if (norm(search.at.beta, f, at) == 0 && norm(search.at.gradient, f, at) < needed) return;
    members.push_back(f);
    std::copy_n(&search.at.beta[at], features_.rank(f), std::back_inserter(beta));
    std::copy_n(&search.at.gradient[at], features_.rank(f), std::back_inserter(gradient));
  });
  if (members != members_) trail_.clear();
  members_ = std::move(members);
  search.at.beta = std::move(beta);
  search.at.gradient = std::move(gradient);
}

LassoPoint GlmSolver::point_of(const Search& search) const {
  const bool has_spread = null_loss_ * features_.largest_scale() > 16 * search.at.noise;
  LassoPoint point{
      search.lambda,
      {},
      {},
      relative(std::max(violation(search.at, search.lambda), search.excess), search.lambda),
      has_spread ? 1 - search.at.loss / null_loss_ : 0,
      0,
      likelihood_.held_out_deviance(search.at.predictor)};
  for_members([&](Index f, Index at) {
    if (norm(search.at.beta, f, at) == 0) return;
    Vector values(features_.columns(f));
    features_.to_columns(f, &search.at.beta[at], values.data());
    const Index first = features_.first_column(f);
    if (first == moments_.width()) {
      point.centre += values.front();
      return;
    }
    if (features_.is_penalised(f)) point.selected.push_back(f);
    for (Index k = 0; k < length(values); ++k) {
      point.coefficients.columns.push_back(first + k);
      point.coefficients.values.push_back(values[k]);
      point.centre += values[k] * (moments_.centre(first + k) - likelihood_.shift(first + k));
    }
  });
  std::sort(point.selected.begin(), point.selected.end());
  return point;
}

}  // namespace whylm
