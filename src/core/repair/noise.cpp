#include "core/repair/noise.h"

#include <boost/math/special_functions/gamma.hpp>
#include <cmath>

#include "core/inference/distributions.h"

namespace whylm {
namespace {

constexpr double kPi = 3.141592653589793;

// A side with few rows borrows the other's scale, as if from this many.
constexpr double kBorrowedRows = 20;

// In quartiles.
constexpr double kBinWidth = 0.2;
constexpr Index kBins = 25;

constexpr Index kModerateTail = 3;

// Far values spread over this many standard deviations, as Student's t on two degrees of freedom.
constexpr double kFarWidth = 3;

double far_shape(double z) {
  const double base = 2 + z * z / (kFarWidth * kFarWidth);
  return 1 / (kFarWidth * base * std::sqrt(base));
}

// One far value is put down to the far noise, so that it cannot make its own tail heavy.
const Tail* likeliest_tail(const Vector& sizes, double quartile) {
  const double far = 1 / (static_cast<double>(sizes.size()) + kBorrowedRows);
  // Inner values say little of a tail, so they are counted in narrow bins.
  std::vector<std::array<double, 2>> counted(kBins);
  for (const double size : sizes) {
    const double z = size / quartile;
    const auto bin = static_cast<Index>(std::min(z / kBinWidth, static_cast<double>(kBins)));
    if (bin == kBins) counted.push_back({});
    std::array<double, 2>& sums = bin == kBins ? counted.back() : counted[bin];
    sums[0] += 1;
    sums[1] += z * z;
  }
  const Tail* best = nullptr;
  double most = -kInfinity;
  for (const Tail& tail : tails()) {
    double total = tail.log_prior;
    for (const auto& [count, squares] : counted) {
      if (count == 0) continue;
      const double z = std::sqrt(squares / count);
      total += count * std::log(tail.shape.density(z * tail.quartile) * tail.quartile +
                                far * far_shape(z * kGaussianQuartile) * kGaussianQuartile);
    }
    if (best == nullptr || total > most) {
      best = &tail;
      most = total;
    }
  }
  return best;
}

}  // namespace

double quantile(Vector values, double share) {
  if (values.empty()) return kNotANumber;
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<Index>(place);
  std::nth_element(values.begin(), below, values.end());
  const double part = place - std::floor(place);
  if (part == 0) return *below;
  const double above = *std::min_element(below + 1, values.end());
  return above == *below ? above : *below + part * (above - *below);
}

Indices thinned(const Indices& rows, Index most) {
  if (length(rows) <= most) return rows;
  // Steps of the golden ratio do not fall in with a season or a panel's length.
  constexpr double kGolden = 0.6180339887498949;
  const double share = static_cast<double>(most) / static_cast<double>(rows.size());
  Indices kept;
  double phase = 0;
  for (const Index row : rows) {
    if (phase < share) kept.push_back(row);
    phase += phase + kGolden < 1 ? kGolden : kGolden - 1;
  }
  return kept;
}

// std::lgamma writes to a global, so threads cannot share it.
Student::Student(double df)
    : df_(df),
      log_peak_(-std::log(boost::math::tgamma_delta_ratio(df / 2, 0.5)) - std::log(df * kPi) / 2) {}

double Student::density(double z) const { return std::exp(log_density(z)); }

double Student::log_density(double z) const {
  return log_peak_ - (df_ + 1) / 2 * std::log(1 + z * z / df_);
}

double Student::beyond(double z) const { return t_two_sided_p(z, df_); }

double Student::quartile() const { return t_critical_value(0.5, df_); }

const std::vector<Tail>& tails() {
  static const std::vector<Tail> kTails = [] {
    constexpr std::array<std::array<double, 2>, 6> kShares{
        {{2, 0.03}, {3, 0.07}, {4, 0.1}, {6, 0.15}, {10, 0.25}, {30, 0.4}}};
    std::vector<Tail> made;
    for (const auto& [df, share] : kShares) {
      const Student shape(df);
      made.push_back({shape, shape.quartile(), std::log(share)});
    }
    return made;
  }();
  return kTails;
}

Noise::Noise(const Vector& residuals, double least) {
  if (residuals.empty()) return;
  centre_ = quantile(residuals, 0.5);
  std::array<Vector, 2> sizes;
  Vector all;
  for (const double residual : residuals) {
    all.push_back(std::abs(residual - centre_));
    if (residual != centre_) sizes[residual > centre_ ? 1 : 0].push_back(all.back());
  }
  // Most residuals may be the same, and then an outer quantile speaks.
  constexpr double kOuterShare = 0.9;
  constexpr double kOuterInQuartiles = 8;
  const double pooled = std::max({quantile(all, 0.5), least * kGaussianQuartile,
                                  quantile(all, kOuterShare) / kOuterInQuartiles});
  pooled_ = pooled;
  for (Index k = 0; k < 2; ++k) {
    const auto count = static_cast<double>(sizes[k].size());
    const double own = count > 0 ? std::max(quantile(sizes[k], 0.5), pooled / 4) : pooled;
    sides_[k].quartile = pooled * std::pow(own / pooled, count / (count + kBorrowedRows));
    sides_[k].tail = likeliest_tail(sizes[k], sides_[k].quartile);
  }
}

bool Noise::is_heavy() const {
  return std::max(sides_[0].tail, sides_[1].tail) <= &tails()[kModerateTail];
}

Noise Noise::narrowed() const {
  Noise made = *this;
  made.sides_.fill({std::min(sides_[0].quartile, sides_[1].quartile), &tails()[kModerateTail]});
  return made;
}

double Noise::density(double residual) const {
  const Side& side = side_of(residual);
  const double stretch = side.tail->quartile / side.quartile;
  return side.tail->shape.density((residual - centre_) * stretch) * stretch;
}

double Noise::far_density(double residual) const {
  return far_shape(z(residual)) * kGaussianQuartile / side_of(residual).quartile;
}

double Noise::z(double residual) const {
  return (residual - centre_) * kGaussianQuartile / side_of(residual).quartile;
}

}  // namespace whylm
