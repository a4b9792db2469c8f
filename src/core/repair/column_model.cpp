#include "core/repair/column_model.h"

#include <numeric>

#include "core/repair/priors.h"

namespace whylm {
namespace {

constexpr int kPasses = 12;
constexpr double kOrdinaryZ = 2.5;

// An end value with this share of the rows is a pile, if the column has many other values.
constexpr double kPileShare = 0.2;
constexpr Index kFewValues = 10;

// A column's edge is its third value from the end, so that two slips do not hide each other. The
// next few give its usual step, which is at least this many standard deviations.
constexpr Index kEdgeRank = 3;
constexpr Index kTailValues = 10;
constexpr double kLeastReach = 0.08;

// The end value is usually this many steps beyond the edge. Longer leaps fall off by this power.
constexpr double kUsualLeap = 2;
constexpr double kLeapTail = 4;

// A row leads to values this many standard deviations beyond what it predicts.
constexpr double kLedBy = 1;

// Logs of densities stay finite.
constexpr double kTiny = 1e-300;

template <typename Parts>
double total(const Parts& parts) {
  return std::accumulate(parts.begin(), parts.end(), 0.0);
}

}  // namespace

ColumnModel::ColumnModel(const Table& table, Index column, Vector values)
    : values_(std::move(values)), sorted_(known_values(values_, table.fitted())) {
  std::sort(sorted_.begin(), sorted_.end());
  for (Index i = 0; i < length(sorted_); ++i) {
    distinct_ += static_cast<Index>(i == 0 || sorted_[i] != sorted_[i - 1]);
    negatives_ += static_cast<Index>(sorted_[i] < 0);
  }
  find_pile();
  Vector spread = values_;
  std::replace(spread.begin(), spread.end(), pile_, kNotANumber);
  const Vector sample = known_values(spread, table.sample());
  digits_ = Digits(sample, 2 * Scale(sample, false).spread());
  fitted_.resize(values_.size());
  for (const Index row : table.fitted()) fitted_[row] = true;
  sampled_.resize(values_.size());
  for (const Index row : table.sample()) sampled_[row] = true;
  for (const Index k : {kGiven, kGivenInLogs, kAlone, kAloneInLogs}) {
    fits_[k] = Regression(table, column, spread, k == kGivenInLogs || k == kAloneInLogs, k < kAlone,
                          digits_.usual_width());
  }
  choose_scales(table);
  find_ends();
  fit_shares(table);
}

void ColumnModel::find_pile() {
  if (distinct_ <= kFewValues) return;
  for (const double end : {sorted_.back(), sorted_.front()}) {
    if (static_cast<double>(repeats(end)) > kPileShare * static_cast<double>(sorted_.size())) {
      pile_ = end;
    }
  }
}

void ColumnModel::find_ends() {
  const Index count = length(sorted_);
  if (count < kFewestRows) return;
  const Index first = std::min(kEdgeRank, count / kFewestRows) - 1;
  const Index last = std::min(first + kTailValues, count / 2);
  small_ = sorted_[std::max(first, Index{1})];
  for (const Index side : {0, 1}) {
    const auto outward = [&](Index k) {
      const Scale& scale = fits_[side == 1 ? kAloneInLogs : kAlone].scale();
      return side == 1 ? scale(sorted_[count - 1 - k]) : -scale(sorted_[k]);
    };
    double excess = 0;
    for (Index k = first; k < last; ++k) excess += outward(k) - outward(last);
    ends_[side] = {outward(first),
                   std::max(excess / static_cast<double>(last - first), kLeastReach)};
  }
}

// Heavy tails fit a column's residuals, but even a long tail rarely ends in a leap. This is how
// much rarer `x` is for that, unless the rest of its row leads there. Each end is seen on the scale
// that makes its leaps shorter: the top in logs, and the bottom as it is.
double ColumnModel::leap_factor(Index side, Expectation at, double x) const {
  const Regression& fit = fits_[side == 1 ? kGivenInLogs : kGiven];
  // A heavy lower tail on the plain scale goes on through zero, and meets no limit.
  if (side == 0 && fit.noise().is_heavy()) return 1;
  const double sign = side == 1 ? 1 : -1;
  const double led = sign * at.mean + kLedBy * at.spread * fit.noise().spread();
  const double beyond = sign * fit.scale()(x) - std::max(ends_[side].edge, led);
  const double leap = beyond / ends_[side].reach - kUsualLeap;
  return leap > 0 ? std::pow(1 + leap / kLeapTail, -kLeapTail) : 1;
}

Index ColumnModel::repeats(double x) const {
  const auto [first, last] = std::equal_range(sorted_.begin(), sorted_.end(), x);
  return last - first;
}

void ColumnModel::choose_scales(const Table& table) {
  std::array<double, kFar> fits{};
  for (const Index row : table.sample()) {
    if (!is_spread(row)) continue;
    std::array<double, kFar> found{};
    for (Index k = 0; k < kFar; ++k)
      found[k] = fits_[k].density(fits_[k].expect(row), values_[row]);
    // A few far values must not choose the scale.
    const double floor = priors::kFar * (found[kGiven] + found[kGivenInLogs]) + kTiny;
    for (Index k = 0; k < kFar; ++k) fits[k] += std::log(found[k] + floor);
  }
  better_given_ = fits[kGivenInLogs] > fits[kGiven] ? kGivenInLogs : kGiven;
  better_alone_ = fits[kAloneInLogs] > fits[kAlone] ? kAloneInLogs : kAlone;
}

// Each row is shared out among the accounts by what the other rows say of them, in turn.
void ColumnModel::fit_shares(const Table& table) {
  struct Entry {
    Index row;
    bool ordinary;
    Parts masses;
  };
  // The sample's ordinary rows stand for all the ordinary rows.
  std::vector<Entry> entries;
  std::array<double, 2> ordinary_rows{};
  for (const Index row : table.fitted()) {
    const double x = values_[row];
    if (!std::isfinite(x)) continue;
    const bool ordinary = std::abs(given_row().z(given_row().expect(row), x)) < kOrdinaryZ;
    if (ordinary) ++ordinary_rows[sampled_[row] ? 1 : 0];
    if (ordinary && !sampled_[row]) continue;
    entries.push_back({row, ordinary, masses(row, x, densities(row, x, {}))});
  }
  const double stands_for = 1 + ordinary_rows[0] / std::max(ordinary_rows[1], 1.0);
  places_.assign(values_.size(), 0);
  own_.assign(entries.size() + 1, Parts{});
  for (int pass = 0; pass <= kPasses; ++pass) {
    for (Index i = 0; i < length(entries); ++i) {
      const Entry& entry = entries[i];
      places_[entry.row] = static_cast<int>(i + 1);
      Parts parts{};
      if (pass == 0) {
        parts[kGiven] = parts[kGivenInLogs] = parts[kRepeat] = 1;
      } else {
        parts = shares(entry.row);
        for (Index k = 0; k < kAccounts; ++k) parts[k] *= entry.masses[k] + kTiny;
      }
      const double scale = (entry.ordinary ? stands_for : 1) / total(parts);
      for (Index k = 0; k < kAccounts; ++k) {
        counts_[k] += parts[k] * scale - own_[i + 1][k];
        own_[i + 1][k] = parts[k] * scale;
      }
    }
  }
}

// In rows, and not yet divided by their total.
ColumnModel::Parts ColumnModel::shares(Index row) const {
  Parts parts{priors::kOtherScale, priors::kOtherScale, priors::kUnrelated, priors::kUnrelated,
              priors::kFar,        priors::kLeap,       priors::kNearZero,  priors::kRepeat};
  for (Index k = 0; k < kAccounts; ++k)
    parts[k] += std::max(counts_[k] - own_[places_[row]][k], 0.0);
  return parts;
}

ColumnModel::Parts ColumnModel::densities(Index row, double x, const Cell& changed) const {
  Parts parts{};
  double leap = 1;
  for (Index k = 0; k < kFar; ++k) {
    const Expectation at =
        changed.column < 0 ? fits_[k].expect(row) : fits_[k].expect(row, changed);
    parts[k] = fits_[k].density(at, x);
    if (k == better_given_) parts[kFar] = fits_[k].far_density(at, x);
    if (k < kAlone) leap *= leap_factor(k == kGivenInLogs ? 1 : 0, at, x);
  }
  parts[kLeap] = parts[kFar] * (std::sqrt(leap) - leap);
  if (x >= 0 && x < small_) parts[kNearZero] = 1 / small_;
  for (Index k = 0; k < kLeap; ++k) parts[k] *= leap;
  return parts;
}

double ColumnModel::width(Index row, double x) const {
  const bool own_negative = values_[row] < 0 && fitted_[row];
  const bool lone = x < -std::max(small_, 0.0) && negatives_ == static_cast<Index>(own_negative);
  return digits_.width(x, x == values_[row] && sampled_[row]) * (lone ? priors::kLoneNegative : 1);
}

ColumnModel::Parts ColumnModel::masses(Index row, double x, Parts parts) const {
  const auto counted = static_cast<Index>(x == values_[row] && fitted_[row]);
  const double rounded = width(row, x);
  for (double& part : parts) part = std::min(part * rounded, 1.0);
  if (x == 0) parts[kNearZero] = priors::kJustZero;
  parts[kRepeat] = static_cast<double>(repeats(x) - counted) /
                   std::max(static_cast<double>(sorted_.size()) - 1, 1.0);
  return parts;
}

// The first `used` accounts, among all but that of repeated values.
double ColumnModel::smooth_density(Index row, double x, const Cell& changed, Index used) const {
  const Parts weights = shares(row);
  const Parts parts = densities(row, x, changed);
  return std::inner_product(parts.begin(), parts.begin() + used, weights.begin(), 0.0) /
             (total(weights) - weights[kRepeat]) +
         kTiny;
}

bool ColumnModel::is_beyond_others(Index row, double x) const {
  if (length(sorted_) < kFewestRows) return true;
  const double own = values_[row];
  return x < sorted_[own == sorted_.front() ? 1 : 0] ||
         x > sorted_[length(sorted_) - (own == sorted_.back() ? 2 : 1)];
}

double ColumnModel::mended_mass(Index row, double x, const Cell& changed) const {
  const double smooth = std::min(ordinary_density(row, x, changed) * width(row, x), 1.0) + kTiny;
  if (x != 0) return is_beyond_others(row, x) ? priors::kBeyondOthers * smooth : smooth;
  return std::max(smooth, static_cast<double>(repeats(0)) / static_cast<double>(sorted_.size()));
}

double ColumnModel::mass(Index row, double x, const Cell& changed, bool odd) const {
  Parts weights = shares(row);
  if (odd) {
    const double added = priors::kOddAgain * total(weights);
    weights[kFar] += added;
    weights[kLeap] += added;
    weights[better_alone_] += added;
  }
  const Parts parts = masses(row, x, densities(row, x, changed));
  // However many of the column's values repeat, a new one is as likely as a mended one would be.
  return std::max(
      std::inner_product(parts.begin(), parts.end(), weights.begin(), 0.0) / total(weights),
      std::min(smooth_density(row, x, changed, kRepeat) * width(row, x), 1.0) + kTiny);
}

}  // namespace whylm
