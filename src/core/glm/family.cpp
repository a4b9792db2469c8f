#include "core/glm/family.h"

#include <cmath>

namespace whylm {
namespace {

using Link = Family::Link;
using Variance = Family::Variance;

// Where a likelihood is straight, this share of the expected curvature keeps the weight positive.
constexpr double kLeastCurvature = 1e-6;

struct Terms {
  double mean;
  double deviance;
  double score;
  double expected;
  double observed;
};

// The mean, its slope in the linear predictor, and the slope of that slope's logarithm.
struct Mean {
  double value;
  double slope;
  double bend;
};

double bounded_exp(double x) { return std::exp(std::clamp(x, -kFarthestLog, kFarthestLog)); }

Chance cloglog(double eta) {
  const double rate = bounded_exp(eta);
  const double p = -std::expm1(-rate);
  const double log_p = eta < -kFarthestLog ? eta : std::log(p);
  // Far above, it is the product of the two slopes that must not vanish.
  const double slope = bounded_exp(eta - rate + std::max(eta, 0.0));
  return {p, log_p, -rate, slope / std::max(rate, 1.0) / p, rate, 1 - rate};
}

Mean mean_of(Link link, double eta) {
  switch (link) {
    case Link::kIdentity:
      return {eta, 1, 0};
    case Link::kLog: {
      const double mean = std::exp(std::max(eta, -kFarthestLog));
      return {mean, mean, 1};
    }
    case Link::kInverse:
      return {1 / eta, -1 / (eta * eta), -2 / eta};
    case Link::kRoot:
      return {eta > 0 ? eta * eta : kNotANumber, 2 * eta, 1 / eta};
    default:
      throw Error("object", "This link needs the binomial variance.");
  }
}

Chance chance_of(Link link, double eta) {
  if (link == Link::kProbit) return probit(eta);
  if (link == Link::kCloglog) return cloglog(eta);
  const Mean mean = mean_of(link, eta);
  const double p = mean.value;
  const double q = link == Link::kLog ? -std::expm1(eta) : 1 - p;
  const double log_p = link == Link::kLog ? eta : std::log(p);
  return {p, log_p, std::log(q), mean.slope / p, mean.slope / q, mean.bend};
}

double times_log(double x) { return x > 0 && x != 1 ? x * std::log(x) : 0; }

Terms binomial_terms(Link link, double eta, double y) {
  const Chance c = chance_of(link, eta);
  return {c.value, 2 * (times_log(y) + times_log(1 - y) - y * c.log_p - (1 - y) * c.log_q),
          y * c.rise - (1 - y) * c.fall, c.rise * c.fall,
          y * c.rise * (c.rise - c.bend) + (1 - y) * c.fall * (c.fall + c.bend)};
}

// For a variance that is a power of the mean.
Terms power_terms(Family family, double eta, double y) {
  const Mean mean = mean_of(family.link, eta);
  const double mu = mean.value;
  const double gap = y - mu;
  if (family.variance == Variance::kConstant) {
    const double weight = mean.slope * mean.slope;
    return {mu, gap * gap, gap * mean.slope, weight, weight};
  }
  if (!(mu > 0)) return {mu, kNotANumber, 0, 1, 1};
  const double rate = mean.slope / mu;
  if (family.variance == Variance::kMean) {
    const double weight = rate * mean.slope;
    return {mu, 2 * ((y > 0 ? y * std::log(y / mu) : 0) - gap), gap * rate, weight,
            weight + gap * rate * (rate - mean.bend)};
  }
  if (family.variance == Variance::kNegativeBinomial) {
    const double theta = family.theta;
    const double share = theta / (theta + mu);
    const double saturated = y > 0 ? y * std::log(y / mu) : 0;
    const double growth = gap / (theta + mu);
    const double log_ratio =
        growth > -0.5 ? std::log1p(growth) : std::log((theta + y) / (theta + mu));
    return {mu, 2 * (saturated - (y + theta) * log_ratio), gap * share, mu * share,
            mu * share * (y + theta) / (theta + mu)};
  }
  if (family.variance == Variance::kSquare) {
    const double weight = rate * rate;
    return {mu, 2 * (gap / mu - std::log(y / mu)), gap / mu * rate, weight,
            family.link == Link::kLog ? y / mu : weight};
  }
  const double weight = rate * rate / mu;
  return {mu, gap * gap / (y * mu * mu), gap / (mu * mu) * rate, weight, weight};
}

// The kernels read whole vectors, so a short tile is padded first.
template <typename Kernel>
void run_kernel(Kernel kernel, const double* eta, const double* y, Index count, TileTerms& out) {
  const RowTerms terms{out.mean.data(), out.deviance.data(), out.score.data(), out.weight.data()};
  if (count % kRowPadding == 0) return kernel(eta, y, count, terms);
  TileTerms::Values padded_eta{};
  TileTerms::Values padded_y{};
  std::copy_n(eta, count, padded_eta.data());
  std::copy_n(y, count, padded_y.data());
  kernel(padded_eta.data(), padded_y.data(), round_up(count, kRowPadding), terms);
}

}  // namespace

Chance probit(double eta) {
  constexpr double kRootHalf = 0.70710678118654752440;
  constexpr double kSeriesFrom = 21;
  const double z = std::abs(eta);
  const double log_density = -z * z / 2 - kLogRootTwoPi;
  const double density = bounded_exp(log_density);
  double tail = 0;
  double log_tail = 0;
  double hazard = z;
  if (z < kSeriesFrom) {
    tail = std::erfc(z * kRootHalf) / 2;
    log_tail = std::log(tail);
    hazard = density / tail;
  } else {
    for (int k = 12; k > 0; --k) hazard = z + k / hazard;  // Laplace's continued fraction
    tail = density / hazard;
    log_tail = log_density - std::log(hazard);
  }
  const double log_rest = std::log1p(-tail);
  const double slope = density / (1 - tail);
  return eta > 0 ? Chance{1 - tail, log_rest, log_tail, slope, hazard, -eta}
                 : Chance{tail, log_tail, log_rest, hazard, slope, -eta};
}

void likelihood_terms(Family family, Curvature curvature, const double* eta, const double* y,
                      const double* prior, Index count, TileTerms& out) {
  const bool binomial = family.variance == Variance::kBinomial;
  if (binomial && family.link == Link::kLogit) {
    run_kernel(kernels().logistic_terms, eta, y, count, out);
  } else if (family.variance == Variance::kMean && family.link == Link::kLog) {
    run_kernel(kernels().poisson_terms, eta, y, count, out);
  } else {
    for (Index i = 0; i < count; ++i) {
      const Terms row =
          binomial ? binomial_terms(family.link, eta[i], y[i]) : power_terms(family, eta[i], y[i]);
      out.mean[i] = row.mean;
      out.deviance[i] = row.deviance;
      out.score[i] = row.score;
      out.weight[i] = curvature == Curvature::kExpected
                          ? row.expected
                          : std::max(row.observed, kLeastCurvature * row.expected);
    }
  }
  if (prior == nullptr) return;
  for (double* values : {out.deviance.data(), out.score.data(), out.weight.data()}) {
    kernels().multiply(prior, count, values);
  }
  // Zero times a finite term is zero already.
  if (std::isfinite(kernels().dot(out.deviance.data(), 0, ones(), count) +
                    kernels().dot(out.score.data(), 0, out.weight.data(), count)))
    return;
  for (Index i = 0; i < count; ++i) {
    if (prior[i] == 0) out.deviance[i] = out.score[i] = out.weight[i] = 0;
  }
}

}  // namespace whylm
