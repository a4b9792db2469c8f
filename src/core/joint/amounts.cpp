// Counts and positive amounts.
#include <optional>

#include "core/joint/family.h"

namespace whylm {
namespace {

// A function with its first two derivatives.
struct Curve {
  double value;
  double slope;
  double bend;
};

// What Stirling's formula leaves of log gamma(x). Differences of it lose no digits.
Curve stirling_remainder(double x) {
  constexpr double kSeriesFrom = 15;
  Curve sum{0, 0, 0};
  while (x < kSeriesFrom) {
    const double ratio = std::log1p(1 / x);
    const double product = x * (x + 1);
    sum.value += (x + 0.5) * ratio - 1;
    sum.slope += ratio - (x + 0.5) / product;
    sum.bend += 0.5 / (product * product);
    x += 1;
  }
  double power = 1;
  double term = 1 / x;
  for (const double scale : {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188}) {
    sum.value += scale * term;
    sum.slope -= power * scale * term / x;
    sum.bend += power * (power + 1) * scale * term / (x * x);
    power += 2;
    term /= x * x;
  }
  return sum;
}

double log_factorial(double y) {
  return (y + 0.5) * std::log1p(y) - (y + 1) + kLogRootTwoPi + stirling_remainder(y + 1).value;
}

// Small counts repeat, so what depends on the count alone is computed once for each.
class CountTable {
 public:
  template <typename Compute>
  Curve at(double y, Compute compute) {
    if (!(y >= 0 && y < kSize) || y != std::floor(y)) return compute();
    std::optional<Curve>& entry = entries_[static_cast<std::size_t>(y)];
    if (!entry) entry = compute();
    return *entry;
  }

 private:
  static constexpr std::size_t kSize = 512;
  std::array<std::optional<Curve>, kSize> entries_;
};

// -log(1 - exp(x)), for x the log of the chance of a zero.
Curve truncation(double x) {
  const double rest = -std::expm1(x);
  const double odds = std::exp(x) / rest;
  return {-std::log(rest), odds, odds / rest};
}

double bounded_mean(double eta) { return std::exp(std::max(eta, -kFarthestLog)); }

class Poisson : public JointFamily {
 public:
  explicit Poisson(bool truncated) : JointFamily(1), truncated_(truncated) {}

  void evaluate(const double* y, Index rows) override {
    for (Index i = 0; i < rows; ++i) {
      const double mean = bounded_mean(eta(i, 0));
      const Curve cut = truncated_ ? truncation(-mean) : Curve{0, 0, 0};
      const double constant = table_.at(y[i],
                                        [&] {
                                          return Curve{log_factorial(y[i]), 0, 0};
                                        })
                                  .value;
      log_densities[i] = y[i] * std::max(eta(i, 0), -kFarthestLog) - mean - constant + cut.value;
      scores(i, 0) = y[i] - mean * (1 + cut.slope);
      curvature_at(i, 0, 0) = mean * (1 + cut.slope - mean * cut.bend);
    }
  }

 private:
  bool truncated_;
  CountTable table_;
};

// log(gamma(y + theta) / gamma(theta) / theta^y / y!), as a function of log theta.
Curve count_terms(double y, double theta) {
  const Curve top = stirling_remainder(y + theta);
  const Curve base = stirling_remainder(theta);
  const double ratio = std::log1p(y / theta);
  const double share = y / (theta + y);
  const double slope = theta * (ratio + top.slope - base.slope);
  return {(y + theta - 0.5) * ratio - y + top.value - base.value - log_factorial(y),
          slope - y + share / 2,
          slope - theta * share * (1 + 0.5 / (theta + y)) + theta * theta * (top.bend - base.bend)};
}

class NegativeBinomial : public JointFamily {
 public:
  explicit NegativeBinomial(bool truncated) : JointFamily(2), truncated_(truncated) {}

  void evaluate(const double* y, Index rows) override {
    const double theta = std::exp(std::clamp(eta(0, 1), -kFarthestLog, kFarthestLog));
    if (theta != theta_) table_ = {};
    theta_ = theta;
    for (Index i = 0; i < rows; ++i) {
      const double mean = bounded_mean(eta(i, 0));
      const double own = theta / (theta + mean);
      const double other = mean / (theta + mean);
      const double ratio = std::log1p(mean / theta);
      const Curve count = table_.at(y[i], [&] { return count_terms(y[i], theta); });
      // The log chance of a zero, and its slopes in the two predictors.
      const double zero = -theta * ratio;
      const double by_mean = -mean * own;
      const double by_theta = zero - by_mean;
      const Curve cut = truncated_ ? truncation(zero) : Curve{0, 0, 0};
      const double zeros = 1 + cut.slope;
      const double spread = y[i] * own * other;
      log_densities[i] =
          count.value + y[i] * (std::max(eta(i, 0), -kFarthestLog) - ratio) + zero + cut.value;
      scores(i, 0) = y[i] * own + zeros * by_mean;
      scores(i, 1) = count.slope + y[i] * other + zeros * by_theta;
      curvature_at(i, 0, 0) = spread - zeros * by_mean * own - cut.bend * by_mean * by_mean;
      curvature_at(i, 0, 1) = -spread - zeros * by_mean * other - cut.bend * by_mean * by_theta;
      curvature_at(i, 1, 1) = spread - count.bend - zeros * (by_theta - by_mean * other) -
                              cut.bend * by_theta * by_theta;
    }
  }

 private:
  bool truncated_;
  double theta_ = kNotANumber;
  CountTable table_;
};

class Gamma : public JointFamily {
 public:
  Gamma() : JointFamily(2) {}

  void evaluate(const double* y, Index rows) override {
    const double shape = std::exp(eta(0, 1));
    const Curve rest = stirling_remainder(shape);
    for (Index i = 0; i < rows; ++i) {
      const double log_y = std::log(y[i]);
      const double miss = std::expm1(log_y - eta(i, 0));
      const double fit = shape * (log_y - eta(i, 0) - miss);
      log_densities[i] = eta(0, 1) / 2 - kLogRootTwoPi - rest.value + fit - log_y;
      scores(i, 0) = shape * miss;
      scores(i, 1) = 0.5 - shape * rest.slope + fit;
      curvature_at(i, 0, 0) = shape * (1 + miss);
      curvature_at(i, 0, 1) = -shape * miss;
      curvature_at(i, 1, 1) = shape * (rest.slope + shape * rest.bend) - fit;
    }
  }
};

class TwoPart : public JointFamily {
 public:
  explicit TwoPart(FamilyPointer amount)
      : JointFamily(amount->eta.columns() + 1), amount_(std::move(amount)) {}

  void evaluate(const double* y, Index rows) override {
    const Index last = amount_->eta.columns();
    std::array<double, kTileRows> amounts{};
    positive_.clear();
    for (Index i = 0; i < rows; ++i) {
      const double side = y[i] > 0 ? 1 : -1;
      const Logistic chance(side * eta(i, last));
      log_densities[i] = chance.log_p;
      scores(i, last) = side * chance.q;
      curvature_at(i, last, last) = chance.p * chance.q;
      if (y[i] <= 0) continue;
      amounts[positive_.size()] = y[i];
      for (Index a = 0; a < last; ++a) amount_->eta(length(positive_), a) = eta(i, a);
      positive_.push_back(i);
    }
    amount_->evaluate(amounts.data(), length(positive_));
    for (Index k = 0; k < length(positive_); ++k) {
      log_densities[positive_[k]] += amount_->log_densities[k];
    }
    for (Index a = 0; a < last; ++a) spread(amount_->scores.column(a), rows, scores.column(a));
  }

  const double* curvature(Index a, Index b, Index rows) override {
    const Index last = amount_->eta.columns();
    if (b < last) spread(amount_->curvature(a, b, length(positive_)), rows, &curvature_at(0, a, b));
    return a < last && b == last ? nullptr : JointFamily::curvature(a, b, rows);
  }

 private:
  void spread(const double* values, Index rows, double* out) const {
    std::fill_n(out, rows, 0.0);
    for (Index k = 0; k < length(positive_); ++k) out[positive_[k]] = values[k];
  }

  FamilyPointer amount_;
  Indices positive_;
};

}  // namespace

FamilyPointer poisson_family(bool truncated) { return std::make_unique<Poisson>(truncated); }

FamilyPointer negative_binomial_family(bool truncated) {
  return std::make_unique<NegativeBinomial>(truncated);
}

FamilyPointer gamma_family() { return std::make_unique<Gamma>(); }

FamilyPointer two_part_family(FamilyPointer amount) {
  return std::make_unique<TwoPart>(std::move(amount));
}

}  // namespace whylm
