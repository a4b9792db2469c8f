#include "core/glm/reweighted.h"

#include <cmath>

#include "core/linalg/products.h"
#include "core/repair/noise.h"

namespace whylm {
namespace {

// In standard deviations. Huber's keeps 95% of the efficiency of least squares.
constexpr double kHuberCorner = 1.345;
constexpr double kTukeyCutoff = 6;
constexpr double kWildMiss = 3.5;

// A rule that gives some rows no weight waits for a sound fit.
constexpr int kSettlingSteps = 3;

// A share of labels that are taken to be wrong, whatever the row.
constexpr double kLabelSlips = 0.003;

// Averages of sizes are capped at this quantile.
constexpr double kUsualShare = 0.98;

double value_or(const double* values, Index i, double otherwise) {
  return values != nullptr ? values[i] : otherwise;
}

double capped_mean(const Vector& sizes, int power) {
  const double cap = quantile(sizes, kUsualShare);
  double total = 0;
  for (const double size : sizes) {
    const double capped = std::min(size, cap);
    total += power == 2 ? capped * capped : capped;
  }
  return total / static_cast<double>(sizes.size());
}

Scoring least_squares_scoring(const double* y, const Vector& eta) {
  Scoring scoring{Vector(eta.size(), 1.0), eta, eta};
  for (Index i = 0; i < length(eta); ++i) {
    scoring.residuals[i] = y[i] - eta[i];
    scoring.deviances[i] = scoring.residuals[i] * scoring.residuals[i];
  }
  return scoring;
}

Vector robust_shares(const Reweighting& rows, const Scoring& scoring, Index columns, int step) {
  Vector misses = scoring.deviances;
  Vector counted;
  for (Index i = 0; i < length(misses); ++i) {
    const double square = misses[i] * value_or(rows.data.weights, i, 1);
    misses[i] = std::isnan(square) ? kInfinity : std::sqrt(std::max(square, 0.0));
    if (value_or(rows.included, i, 1) > 0) counted.push_back(misses[i]);
  }
  const bool only_huber = rows.rule == Downweighting::kHuber;
  // Residuals are smaller than errors, by the share of rows that columns use.
  const double room =
      std::max(1 - static_cast<double>(columns) / static_cast<double>(counted.size()), 0.1);
  const double scale =
      std::max(robust_sd(counted) / (only_huber ? 1 : std::sqrt(room)), rows.least_spread);
  for (double& miss : misses) {
    const double z = miss / scale;
    const double inside = std::max(1 - z * z / (kTukeyCutoff * kTukeyCutoff), 0.0);
    miss = only_huber || step <= kSettlingSteps ? std::min(kHuberCorner / z, 1.0) : inside * inside;
  }
  return misses;
}

Vector label_shares(Vector deviances) {
  for (double& value : deviances) {
    const double likelihood = std::isnan(value) ? 0 : std::exp(-std::max(value, 0.0) / 2);
    value = likelihood / (likelihood + kLabelSlips);
  }
  return deviances;
}

Vector wild_shares(const Reweighting& rows, const Scoring& scoring) {
  Vector sizes = scoring.residuals;
  for (Index i = 0; i < length(sizes); ++i) {
    sizes[i] =
        std::abs(sizes[i]) * std::sqrt(scoring.weights[i] * value_or(rows.data.weights, i, 1));
    if (std::isnan(sizes[i])) sizes[i] = 0;
  }
  const double limit = kWildMiss * std::sqrt(capped_mean(sizes, 2));
  for (double& size : sizes) size = size > limit ? (limit / size) * (limit / size) : 1;
  return sizes;
}

// Empty where every row counts in full.
Vector row_shares(const Reweighting& rows, const Scoring& scoring, Index columns, int step) {
  switch (rows.rule) {
    case Downweighting::kWildOnly:
      return wild_shares(rows, scoring);
    case Downweighting::kLabelNoise:
      return step > kSettlingSteps ? label_shares(scoring.deviances) : Vector();
    case Downweighting::kNone:
      return {};
    default:
      return step > 1 ? robust_shares(rows, scoring, columns, step) : Vector();
  }
}

}  // namespace

RowFamily compiled_family(Family family, const double* y) {
  if (family.variance == Family::Variance::kConstant && family.link == Family::Link::kIdentity) {
    return {};
  }
  return [family, y](const Vector& eta) {
    Scoring scoring{eta, eta, eta};
    TileTerms terms;
    for_each_tile({0, length(eta)}, [&](Rows rows) {
      likelihood_terms(family, Curvature::kExpected, eta.data() + rows.begin, y + rows.begin,
                       nullptr, rows.count, terms);
      for (Index i = 0; i < rows.count; ++i) {
        scoring.weights[rows[i]] = terms.weight[i];
        scoring.residuals[rows[i]] = terms.score[i] / terms.weight[i];
        scoring.deviances[rows[i]] = terms.deviance[i];
      }
    });
    return scoring;
  };
}

WorkingProblem working_problem(const Reweighting& rows, const Vector& eta, Index columns,
                               int step) {
  Scoring scoring = rows.family ? rows.family(eta) : least_squares_scoring(rows.data.y, eta);
  const Vector shares = row_shares(rows, scoring, columns, step);
  WorkingProblem problem{std::move(scoring.residuals), std::move(scoring.weights)};
  for (Index i = 0; i < length(eta); ++i) {
    double& z = problem.response[i];
    double& w = problem.weights[i];
    z = (rows.family ? eta[i] + z : rows.data.y[i]) - value_or(rows.data.offset, i, 0);
    w *= value_or(rows.data.weights, i, 1) * value_or(rows.included, i, 1) *
         (shares.empty() ? 1 : shares[i]);
    if (!std::isfinite(z) || !std::isfinite(w)) z = w = 0;
  }
  return problem;
}

Reweighted reweight(const Design& design, const Reweighting& rows, Vector eta, int steps,
                    const Solve& solve) {
  WorkingProblem problem;
  for (int step = 1; step <= steps; ++step) {
    problem = working_problem(rows, eta, design.width(), step);
    const Vector slopes = solve(problem);
    multiply(design, {slopes.data(), length(slopes), 1}, {eta.data(), length(eta), 1});
    for (Index i = 0; i < length(eta); ++i) {
      eta[i] = std::clamp(eta[i] + value_or(rows.data.offset, i, 0), rows.lowest, rows.highest);
    }
  }
  return {std::move(problem), std::move(eta)};
}

double robust_sd(const Vector& misses) {
  Vector sizes;
  for (const double miss : misses) {
    if (!std::isnan(miss)) sizes.push_back(std::abs(miss));
  }
  const double size = quantile(sizes, 0.5) / kGaussianQuartile;
  // Most rows may be fitted exactly.
  const double typical = capped_mean(sizes, 1);
  return size > 1e-6 * typical ? size : typical;
}

}  // namespace whylm
