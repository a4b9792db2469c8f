#include "core/lasso/glm_solver.h"

// The steps of a GlmSolver among the members of its working set.
namespace whylm {
namespace {

constexpr int kMostRounds = 500;
constexpr int kMostInnerRounds = 40;

// Within this multiple of its rounding error a violation may not shrink, so few steps are tried.
constexpr double kNearRounding = 100;
constexpr int kMostIdleSteps = 3;

// What a step with fresh curvature leaves of a violation, typically.
constexpr double kFreshRate = 0.01;

// A violation of this many tolerances takes several steps without fresh curvature.
constexpr double kManySteps = 1e4;

// The share of a step's work that fresh curvature would have spared. A crawl counts several times,
// since many more such steps would follow.
double wasted_share(double rate) {
  return rate > 0.5 ? 4 : std::max(1 - std::log(rate) / std::log(kFreshRate), 0.0);
}

}  // namespace

double GlmSolver::noise(const Vector& beta) const {
  double size = 1;
  for_members([&](Index f, Index k) {
    if (beta[k] == 0) return;
    const Index j = features_.first_column(f);
    const double spread = j == moments_.width() ? 1 : std::sqrt(moments_.mean_square(j));
    const double scale = features_.columns(f) > 1 ? 1 : features_.scale(f) * spread;
    size += squared(scale * norm(beta, f, k));
  });
  return kEpsilon * likelihood_.response_size() * std::sqrt(size) * features_.largest_scale();
}

double GlmSolver::tolerance(const Search& search, double precision) const {
  return std::max(precision * std::min(search.lambda, lambda_max_), search.at.noise / 8);
}

bool GlmSolver::is_open(const Search& search, double precision) const {
  return search.idle_steps < kMostIdleSteps && search.violation > tolerance(search, precision);
}

double GlmSolver::violation(const Position& at, double lambda) const {
  double worst = 0;
  for_members([&](Index f, Index first) {
    const double size = norm(at.beta, f, first);
    const double limit = lambda * features_.lasso_weight(f);
    const double shrink = size > 0 ? limit / size + lambda * features_.ridge_weight(f) : 0;
    double squares = 0;
    for (Index k = first; k < first + features_.rank(f); ++k) {
      squares += squared(at.gradient[k] - shrink * at.beta[k]);
    }
    worst = std::max(worst, std::sqrt(squares) - (size > 0 ? 0 : limit));
  });
  return worst;
}

std::vector<GlmSolver::Position> GlmSolver::evaluate(const std::vector<Vector>& betas) {
  const Indices columns = features_.columns_of(members_);
  Matrix coefficients(length(columns), length(betas));
  for (Index s = 0; s < length(betas); ++s) {
    double* next = coefficients.column(s);
    for_members([&](Index f, Index at) {
      features_.to_columns(f, &betas[s][at], next);
      next += features_.columns(f);
    });
  }
  Likelihood::Values values = likelihood_.evaluate(columns, coefficients);
  std::vector<Position> positions;
  Vector by_column(columns.size());
  for (Index s = 0; s < length(betas); ++s) {
    for (Index k = 0; k < length(columns); ++k) by_column[k] = values.gradients(s, k);
    Vector gradient(betas[s].size());
    const double* next = by_column.data();
    for_members([&](Index f, Index at) {
      features_.to_coordinates(f, next, &gradient[at]);
      next += features_.columns(f);
    });
    positions.push_back({betas[s], std::move(gradient), std::move(values.predictors[s]),
                         values.losses[s], noise(betas[s])});
  }
  return positions;
}

// Whether the objective is no higher, as far as rounding lets anyone see.
bool GlmSolver::improves(const Position& next, const Search& search) const {
  const auto objective = [&](const Position& at) {
    double total = at.loss;
    for_members([&](Index f, Index k) {
      const double size = norm(at.beta, f, k);
      total +=
          search.lambda * size * (features_.lasso_weight(f) + features_.ridge_weight(f) * size / 2);
    });
    return total;
  };
  const double before = objective(search.at);
  return objective(next) <= before + 1e-13 * (std::abs(before) + likelihood_.response_size());
}

bool GlmSolver::backtrack(Position& next, const Search& search) {
  constexpr int kMostTries = 40;
  for (int tries = 0; tries < kMostTries; ++tries) {
    for (Index k = 0; k < length(next.beta); ++k) {
      next.beta[k] = search.at.beta[k] + (next.beta[k] - search.at.beta[k]) / 4;
    }
    next = std::move(evaluate({next.beta}).front());
    if (improves(next, search)) return true;
  }
  return false;
}

Vector GlmSolver::propose(Search& search) {
  const std::optional<Waypoint> guess = std::exchange(search.guess, std::nullopt);
  // The trail is empty if the members have changed since the guess.
  working_.set_response_products(search.mixer.next(
      guess && !trail_.empty() ? working_.response_products(guess->beta, guess->gradient)
                               : working_.response_products(search.at.beta, search.at.gradient)));
  const double wanted = tolerance(search, precision_) / 2;
  const double reachable = kNearRounding * search.at.noise / 2;
  if (search.violation > 2 * reachable) {
    working_.solve(search.lambda, std::max(wanted, reachable), kMostInnerRounds);
  } else {
    working_.solve(search.lambda, wanted, 2);
  }
  return working_.coordinates();
}

// Returns the share of the violation that is left.
double GlmSolver::accept(Position next, Search& search) const {
  const double before = violation(search.at, search.lambda);
  search.at = std::move(next);
  search.violation = violation(search.at, search.lambda);
  const bool is_rounding = search.violation < kNearRounding * search.at.noise;
  if (is_rounding && search.violation > 0.7 * before) ++search.idle_steps;
  return is_rounding || before == 0 ? 0 : search.violation / before;
}

void GlmSolver::relinearise(const Search& search) {
  drop_idle_members();
  // Rows that are fitted almost perfectly have no curvature to hold a step back. This much bounds
  // the step, and fades as the solution nears.
  const double damping = 0.01 * violation(search.at, search.lambda) / features_.largest_scale();
  likelihood_.linearise(search.at.predictor, damping);
  rebuild_working_set(search.at.beta);
  for (Search& each : searches_) each.mixer.clear();
  wasted_work_ = 0;
}

// Searches step together until one fails to descend, and then take turns. A lone step that fails
// is tried again with fresh curvature, and then shortened, which always descends.
void GlmSolver::iterate(double precision) {
  bool take_turns = false;
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<Search*> open;
    for (Search& search : searches_) {
      if (is_open(search, precision) && (open.empty() || !take_turns)) open.push_back(&search);
    }
    if (open.empty()) return;

    // New curvature is taken once going without it has cost as much.
    auto [step_cost, curvature_cost] = likelihood_.costs(features_.columns_of(members_));
    const auto size = static_cast<double>(working_.coordinates().size());
    const double product = working_.gram().operations();
    step_cost += 6 * product;
    // With levels, steps are iterated and there is no factor to make.
    curvature_cost += working_.gram().has_levels() ? 4 * product : product * (40 + size / 12);
    // Near a solution, a fresh step gains the digits of several stale ones.
    const Search& middle = *open[open.size() / 2];
    const bool is_worth_it = is_narrow_ && is_cheap(step_cost, curvature_cost) &&
                             std::isfinite(middle.violation) &&
                             middle.violation > kManySteps * tolerance(middle, precision_);
    // It waits for a guess to be tried, which may be much nearer.
    const bool is_fresh = (is_worth_it || wasted_work_ > curvature_cost) && !middle.guess;
    if (is_fresh) relinearise(middle);

    std::vector<Vector> betas;
    betas.reserve(open.size());
    for (Search* search : open) betas.push_back(propose(*search));
    std::vector<Position> next = evaluate(betas);
    for (Index s = 0; s < length(open); ++s) {
      Search& search = *open[s];
      if (improves(next[s], search)) {
        const double rate = accept(std::move(next[s]), search);
        // Fresh curvature would be taken at the middle search, so only its rate tells.
        if (s == length(open) / 2) {
          wasted_work_ += static_cast<double>(open.size()) * step_cost * wasted_share(rate);
        }
        continue;
      }
      search.mixer.clear();
      if (length(open) > 1) {
        take_turns = true;
        continue;
      }
      wasted_work_ = kInfinity;
      if (!is_fresh) continue;
      if (backtrack(next[s], search)) {
        accept(std::move(next[s]), search);
      } else {
        search.idle_steps = kMostIdleSteps;
      }
    }
  }
}

}  // namespace whylm
