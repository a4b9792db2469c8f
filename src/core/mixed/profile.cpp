#include "core/mixed/profile.h"

#include <numeric>

#include "core/glm/descent.h"
#include "core/joint/pass.h"
#include "core/linalg/spectrum.h"

namespace whylm {
namespace {

// Of the differences that stand in for derivatives. They are then good to about six digits.
constexpr double kStep = 1e-3;

constexpr int kMostRestarts = 8;

struct Value {
  double deviance = kInfinity;
  double left = 1;    // the share of the response's squares that the random effects leave
  Matrix covariance;  // of the fixed effects
};

Value value_at(const MixedProblem& problem, const Vector& parameters) {
  const MixedFactor factor(problem.sums, problem.scales(parameters));
  Matrix tail = factor.tail_triangle();
  const Index fixed = tail.rows() - 1;
  const double df = problem.rows - (problem.restricted ? static_cast<double>(fixed) : 0);
  const double squares = tail(fixed, fixed) * tail(fixed, fixed);
  double deviance =
      factor.log_determinant() + df * (1 + 2 * kLogRootTwoPi + std::log(squares / df));
  for (Index j = 0; j < fixed && problem.restricted; ++j) deviance += 2 * std::log(tail(j, j));
  // Beyond this, rounding has taken nearly all of the noise's digits.
  if (!std::isfinite(deviance) || squares < 1e-12) return {};
  Value value{deviance, squares, Matrix(fixed, fixed)};
  tail.crop(fixed, fixed);
  outer_gram(Triangle(tail.in()).inverse().in(), value.covariance.out());
  std::for_each(value.covariance.column(0), value.covariance.column(fixed),
                [&](double& entry) { entry *= squares / df; });
  return value;
}

struct Differences {
  Value centre;
  Vector gradient;  // of -deviance / 2
  Matrix information;
  std::vector<Matrix> slopes;
};

// The descent needs the Hessian only roughly, and so steps to one side for its cross terms.
Differences differences(const MixedProblem& problem, const Vector& at, bool precise) {
  const Index size = length(at);
  std::vector<Vector> points{at};
  const auto add = [&](Index i, Index j, double side) {
    points.push_back(at);
    points.back()[i] += side * kStep;
    if (j != i) points.back()[j] += side * kStep;
  };
  for (Index i = 0; i < size; ++i) {
    add(i, i, 1);
    add(i, i, -1);
  }
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i < j; ++i) {
      add(i, j, 1);
      if (precise) add(i, j, -1);
    }
  }
  std::vector<Value> values(points.size());
  const auto work =
      static_cast<double>((length(problem.sums.values) * 30 +
                           problem.sums.dense.rows() * problem.sums.dense.rows() * 100) *
                          length(points));
  parallel_for(length(points), work, [&](Index k) { values[k] = value_at(problem, points[k]); });

  Differences found{values[0], Vector(size), Matrix(size, size), {}};
  const auto rise = [&](Index k) { return values[k].deviance - values[0].deviance; };
  Index next = 2 * size + 1;
  for (Index j = 0; j < size; ++j) {
    found.gradient[j] = (rise(2 * j + 2) - rise(2 * j + 1)) / (4 * kStep);
    found.information(j, j) = (rise(2 * j + 1) + rise(2 * j + 2)) / (2 * kStep * kStep);
    for (Index i = 0; i < j; ++i) {
      double cross = rise(next++) - rise(2 * i + 1) - rise(2 * j + 1);
      if (precise) cross = (cross + rise(next++) - rise(2 * i + 2) - rise(2 * j + 2)) / 2;
      found.information(i, j) = found.information(j, i) = cross / (2 * kStep * kStep);
    }
  }
  for (const Value& value : values) {
    if (!std::isfinite(value.deviance)) found.centre = {};
  }
  for (Index j = 0; j < size && precise && std::isfinite(found.centre.deviance); ++j) {
    Matrix slope = values[2 * j + 1].covariance;
    for (Index k = 0; k < slope.rows() * slope.rows(); ++k) {
      slope.column(0)[k] =
          (slope.column(0)[k] - values[2 * j + 2].covariance.column(0)[k]) / (2 * kStep);
    }
    found.slopes.push_back(std::move(slope));
  }
  return found;
}

Point point_at(const MixedProblem& problem, const Vector& at) {
  const Differences found = differences(problem, at, false);
  Point point{at,
              found.gradient,
              found.centre.deviance,
              found.centre.deviance,
              kernels().extent(at.data(), length(at)).largest,
              std::nullopt,
              found.centre.left};
  if (std::isfinite(point.deviance)) {
    Indices all(at.size());
    std::iota(all.begin(), all.end(), 0);
    point.metric = Metric{all, positive_root(found.information.in()), 0};
  }
  return point;
}

// The rounding error of the deviance, with room to spare.
double deviance_noise(const MixedProblem& problem, const Point& point) {
  return 1e-8 + 1e-14 * problem.rows / std::any_cast<double>(point.source);
}

Vector after_newton_step(const Point& point) {
  Vector step = point.gradient;
  forward_substitute(point.metric->triangle.in(), length(step), step.data());
  back_substitute(point.metric->triangle.in(), length(step), step.data());
  kernels().add_scaled(point.coefficients.data(), 0, 1, length(step), step.data());
  return step;
}

// Zero is a point of symmetry, so the descent may stop there although the deviance falls on both
// sides. This gives a better point along the least curvature, or nothing.
Vector beyond_saddle(const MixedProblem& problem, const Vector& at, const Differences& found,
                     double noise) {
  const Spectrum spectrum = symmetric_spectrum(found.information.in());
  for (const double size : {1.0, -1.0, 0.3, -0.3, 0.05, -0.05}) {
    if (spectrum.values.front() > -1e-4) break;
    Vector moved = at;
    kernels().add_scaled(spectrum.vectors.column(0), 0, size, length(at), moved.data());
    if (value_at(problem, moved).deviance < found.centre.deviance - noise) return moved;
  }
  return {};
}

// The last step, which is nearly free, and then each variance that may as well be zero.
Vector polished(const MixedProblem& problem, const Point& point, double noise) {
  Vector best = point.coefficients;
  double least = point.deviance;
  const auto consider = [&](Vector other, double slack) {
    const double deviance = value_at(problem, other).deviance;
    if (!(deviance <= least + slack)) return;
    best = std::move(other);
    least = std::min(least, deviance);
  };
  consider(after_newton_step(point), noise / 100);
  for (Index j = 0; j < length(best); ++j) {
    Vector zeroed = best;
    zeroed[j] = 0;
    if (std::abs(best[j]) < 0.05) consider(std::move(zeroed), noise);
  }
  return best;
}

}  // namespace

Scales MixedProblem::scales(const Vector& parameters) const {
  Scales scales;
  for (const Index width : sums.layout.widths) scales.emplace_back(width, width);
  for (Index j = 0; j < length(entries); ++j) {
    const ScaleEntry& entry = entries[j];
    scales[entry.factor](entry.row, entry.column) = entry.unit * std::sinh(parameters[j]);
  }
  return scales;
}

MixedEstimate maximise_profile(const MixedProblem& problem) {
  const Evaluate evaluate = [&](const Vector& at, bool /*with_metric*/) {
    return point_at(problem, at);
  };
  Vector start;
  for (const ScaleEntry& entry : problem.entries) {
    start.push_back(entry.row == entry.column ? std::asinh(0.4 / entry.unit) : 0);
  }
  for (int restart = 0; restart < kMostRestarts; ++restart) {
    Point point = evaluate(start, true);
    // How closely the maximum can be found is known only near it.
    for (const bool near : {false, true}) {
      if (!std::isfinite(point.deviance)) return {};
      const double tolerance = near ? deviance_noise(problem, point) : 0.1;
      DescentResult found = descend(evaluate, std::move(point), std::nullopt,
                                    {1, problem.rows, tolerance, false, true, false, false, false});
      if (found.status == DescentStatus::kFailed) return {};
      point = std::move(found.point);
    }
    const double noise = deviance_noise(problem, point);
    const Vector best = polished(problem, point, noise);
    Differences found = differences(problem, best, true);
    if (!std::isfinite(found.centre.deviance)) return {};
    start = beyond_saddle(problem, best, found, noise);
    if (start.empty()) {
      return {best, found.centre.deviance, std::move(found.information), std::move(found.slopes)};
    }
  }
  return {};
}

}  // namespace whylm
