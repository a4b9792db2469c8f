#include "core/glm/descent.h"

#include <cmath>
#include <deque>
#include <numeric>

namespace whylm {
namespace {

constexpr int kMostIterations = 500;
constexpr int kMostCuts = 60;
constexpr std::size_t kMostSecants = 20;

// After so many, separation is worth looking for whatever the decrement.
constexpr int kPatientIterations = 40;

// The decrement, the fall in deviance that a full step promises, must reach this share of the
// deviance: a step of about 1e-10 sqrt(n) standard errors.
constexpr double kTightTolerance = 1e-20;

double dot(const Vector& a, const Vector& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

Vector moved(Vector from, double share, const Vector& step) {
  for (Index j = 0; j < length(from); ++j) from[j] += share * step[j];
  return from;
}

struct Secant {
  Vector move;
  Vector change;
  double product;
};

struct Plan {
  Vector step;
  double decrement;
  DescentStatus status;
  bool factorise;
  double noise;  // the rounding error of the objective
};

class Search {
 public:
  Search(const Evaluate& evaluate, Point start, Metric metric, const DescentOptions& options)
      : evaluate_(evaluate),
        options_(options),
        point_(std::move(start)),
        metric_(std::move(metric)) {}

  DescentResult run(double tight_share) && {
    Index rank = 0;
    for (int iteration = 1; iteration <= kMostIterations; ++iteration) {
      const Plan next =
          plan(options_.tolerance + tight_share * std::abs(point_.deviance), iteration);
      rank = std::max(rank, metric_.rank());
      const bool ends = next.status == DescentStatus::kConverged ||
                        (options_.stop_if_slow && next.status == DescentStatus::kSlow);
      if (point_.metric && ends) return {std::move(point_), next.status, iteration, rank};
      point_.source.reset();
      if (!take(next)) break;
    }
    return {{}, DescentStatus::kFailed, 0, rank};
  }

 private:
  Vector secant_step() const {
    Vector gradient = point_.gradient;
    Vector along(secants_.size());
    for (Index k = length(along) - 1; k >= 0; --k) {
      along[k] = dot(secants_[k].move, gradient) / secants_[k].product;
      gradient = moved(std::move(gradient), -along[k], secants_[k].change);
    }
    Vector step = metric_.newton_step(gradient);
    for (Index k = 0; k < length(along); ++k) {
      const double back = dot(secants_[k].change, step) / secants_[k].product;
      step = moved(std::move(step), along[k] - back, secants_[k].move);
    }
    return step;
  }

  // The weighted squares of the numbers that make up the linear predictor, to which its rounding
  // error is proportional.
  double rounding_scale() const {
    return (options_.is_unitless ? metric_.total_weight : 0) +
           metric_.term_squares(point_.coefficients);
  }

  Plan plan(double target, int iteration) const {
    Vector step = secant_step();
    const double decrement = dot(step, point_.gradient);
    const double size = rounding_scale();
    const bool at_rounding = decrement <= 1e-13 * std::abs(point_.deviance) + 1e-24 * size;
    const bool crawls = decrement <= 1e-8 * options_.unit && decrement > previous_ / 10;
    DescentStatus status = DescentStatus::kGoing;
    if (decrement <= target + 1e-31 * size || (at_rounding && decrement >= previous_)) {
      status = DescentStatus::kConverged;
    } else if (crawls || iteration > kPatientIterations) {
      status = DescentStatus::kSlow;
    }
    const double rate = std::isfinite(previous_) ? decrement / previous_ : 0.1;
    const bool factorise = point_.metric || rate > 0.3 || rate * decrement <= target / 10;
    return {std::move(step), decrement, status, factorise,
            1e-13 * std::abs(point_.objective) + 1e-14 * size};
  }

  bool is_better(const Point& trial, const Plan& plan, double share) const {
    if (!std::isfinite(trial.objective)) return false;
    const auto rank = [](const Point& point) { return point.metric ? point.metric->rank() : 0; };
    if (options_.is_penalised && rank(trial) < rank(point_)) return false;
    const double promised = share * plan.decrement;
    const double needed = promised > 100 * plan.noise ? 1e-4 * promised : -plan.noise;
    if (options_.by_slope && needed > 0)
      return dot(plan.step, trial.gradient) > -plan.decrement / 2;
    return point_.objective - trial.objective >= needed;
  }

  // The first point along the step that is better.
  std::optional<Point> line_search(const Plan& plan) const {
    double share = 1;
    for (int cut = 0; cut <= kMostCuts; ++cut) {
      Point trial = evaluate_(moved(point_.coefficients, share, plan.step), plan.factorise);
      if (is_better(trial, plan, share)) return trial;
      // Where the likelihood is flat, a step can be too long by many powers of 10.
      share = std::max(share * std::fmin(0.5, (2 * point_.reach + 5) / trial.reach), 1e-300);
    }
    return std::nullopt;
  }

  // Where an exponential dominates the deviance, Newton's steps shrink it by only a fixed share.
  // Doubling the step gets past that in a few passes.
  Point longer_step(Point trial) const {
    const Vector move = moved(trial.coefficients, -1, point_.coefficients);
    const double promised = dot(move, point_.gradient);
    if (promised < std::max(point_.objective / 4, options_.unit * options_.rows) ||
        dot(move, trial.gradient) < promised / 4) {
      return trial;
    }
    for (int doublings = 1;; ++doublings) {
      Point further = evaluate_(moved(point_.coefficients, std::ldexp(1, doublings), move), true);
      if (!(further.objective < trial.objective)) return trial;
      trial = std::move(further);
    }
  }

  // A new metric outdates the secants, unless it is inexact and barely moved.
  void learn_from(const Point& trial, const Plan& plan) {
    const bool outdated =
        plan.factorise && (options_.is_exact || plan.decrement > options_.unit || !trial.metric ||
                           !trial.metric->has_columns_of(metric_));
    Secant secant{moved(trial.coefficients, -1, point_.coefficients),
                  moved(point_.gradient, -1, trial.gradient), 0};
    secant.product = dot(secant.move, secant.change);
    if (outdated || secant.product <= 1e-4 * dot(secant.move, point_.gradient)) {
      secants_.clear();
      return;
    }
    if (secants_.size() == kMostSecants) secants_.pop_front();
    secants_.push_back(std::move(secant));
  }

  // False if not even Newton's own step finds a better point.
  bool take(const Plan& plan) {
    if (std::optional<Point> found = line_search(plan)) {
      Point trial = longer_step(std::move(*found));
      learn_from(trial, plan);
      point_ = std::move(trial);
      previous_ = plan.decrement;
    } else if (point_.metric && secants_.empty()) {
      return false;
    } else {
      point_ = evaluate_(point_.coefficients, true);
      secants_.clear();
      previous_ = kInfinity;
    }
    if (point_.metric) metric_ = *point_.metric;
    return true;
  }

  const Evaluate& evaluate_;
  const DescentOptions& options_;
  Point point_;
  Metric metric_;
  std::deque<Secant> secants_;
  double previous_ = kInfinity;
};

}  // namespace

DescentResult descend(const Evaluate& evaluate, Point start, std::optional<Metric> borrowed,
                      const DescentOptions& options) {
  const double tight_share = kTightTolerance * (borrowed ? 100 : 1);
  Metric metric = start.metric ? *start.metric : std::move(borrowed).value_or(Metric{});
  return Search(evaluate, std::move(start), std::move(metric), options).run(tight_share);
}

}  // namespace whylm
