// A code for "unknown", against an ordinary value and against a true pile, as of zeros.
#include <boost/math/special_functions/beta.hpp>

#include "core/repair/priors.h"
#include "core/repair/scorer.h"

namespace whylm {
namespace {

// Beta priors for the share of a column's rows: codes are usually few, and true piles any size.
using Share = std::array<double, 2>;
constexpr Share kCodeShare{0.7, 6};
constexpr Share kPileShare{1, 1.5};

// Rows with a code are mostly like the rest, within this many standard deviations. The others are
// missing for a reason, and may differ by about one.
constexpr double kRandomShare = 0.85;
constexpr double kRandomLean = 0.1;

// Rows with a true value lean its way, by about this share of what a line predicts.
constexpr double kTrueLean = 0.7;
constexpr double kLeanDoubt = 0.4;

// A value is one more band if the one beside it has at most this many times more or fewer rows.
constexpr double kBandRatio = 2;

// The log probability that just these `count` rows have it.
double log_choice(double count, double rest, Share prior) {
  using boost::math::lgamma;
  const auto log_beta = [](double a, double b) { return lgamma(a) + lgamma(b) - lgamma(a + b); };
  return log_beta(count + prior[0], rest + prior[1]) - log_beta(prior[0], prior[1]);
}

// The log odds for a code, from how the coded rows differ from the rest in some other `signal`.
// `place` has the column's values, and `at` is where the code lies among them.
template <typename Signal>
double lean_odds(const Table& table, const Indices& coded, const Vector& place, double at,
                 Signal signal) {
  Line rest;
  for (const Index row : table.sample()) {
    if (std::isfinite(place[row] + signal(row))) rest.add(place[row], signal(row));
  }
  Line own;
  for (const Index row : coded) {
    if (std::isfinite(signal(row))) own.add(0, signal(row));
  }
  if (own.count() == 0 || !(rest.sd_y() > 1e-9 && rest.sd_x() > 0)) return 0;
  const double lean = (own.mean_y() - rest.mean_y()) / rest.sd_y();
  const double reach = (at - rest.mean_x()) / rest.sd_y();
  const double due = kTrueLean * rest.slope() * reach;
  const double error = std::sqrt(1 / own.count() + 1 / rest.count());
  static const Student kLight(30);
  static const Student kHeavy(4);
  const auto density = [&](const Student& shape, double centre, double spread) {
    const double width = std::hypot(spread, error);
    return shape.density((lean - centre) / width) / width;
  };
  const double doubt = std::hypot(kLeanDoubt, due / 2, rest.slope_error() * reach);
  return std::log(kRandomShare * density(kLight, 0, kRandomLean) +
                  (1 - kRandomShare) * density(kLight, 0, 1)) -
         std::log(density(kHeavy, due, doubt));
}

}  // namespace

double Scorer::code(Index column, double code, const Vector& others) const {
  Vector values = table_.column(column);
  Indices coded;
  for (Index row = 0; row < table_.rows(); ++row) {
    if (values[row] == code) coded.push_back(row);
    if (values[row] == code || std::count(others.begin(), others.end(), values[row]) > 0) {
      values[row] = kNotANumber;
    }
  }
  const Vector known = known_values(values, table_.fitted());
  if (coded.empty() || length(known) < kFewestRows) return -kInfinity;
  const ColumnModel rest(table_, column, values);
  const auto count = static_cast<double>(coded.size());
  const auto uncoded = static_cast<double>(known.size());
  double ordinary = 0;
  for (const Index row : coded) ordinary += std::log(rest.mass(row, code));

  const Scale& scale = rest.alone(false).scale();
  const auto [low, high] = std::minmax_element(known.begin(), known.end());
  const double gap = std::max({scale(*low) - scale(code), scale(code) - scale(*high), 0.0});
  double adjoins = 1 / (1 + std::pow(gap, 4));
  // A scale may start at -1, but a measurement that is never negative does not.
  const double beside = static_cast<double>(rest.repeats(code + 1)) / count;
  const bool banded = beside > 1 / kBandRatio && beside < kBandRatio;
  if (code < 0 && rest.negatives() == 0 && !banded) adjoins *= priors::kNegativeLimit;
  const double pile = code == 0 ? priors::kZeros * (adjoins + priors::kPileApart)
                                : (banded ? priors::kHeap : priors::kLimit) * adjoins +
                                      priors::kHeap * std::exp(ordinary / count);

  const auto tamed = [](double u) { return std::clamp(u, -kWild, kWild); };
  for (double& value : values) value = tamed(scale(value));
  const auto odds = [&](auto signal) {
    return lean_odds(table_, coded, values, tamed(scale(code)), signal);
  };
  double lean = odds([&](Index row) { return tamed(rest.given_row().expect(row).mean); });
  const Index response = table_.response();
  if (response >= 0 && response != column) {
    const Scale y(known_values(table_.column(response), table_.sample()), false);
    const double follows = odds([&](Index row) { return tamed(y(table_.value(row, response))); });
    // The two overlap, so they are not added. Either can speak against a code.
    lean = std::min(lean, follows) < 0 ? std::min(lean, follows) : std::max(lean, follows);
  }
  return log_choice(count, uncoded, kCodeShare) -
         std::max(ordinary, std::log(pile) + log_choice(count, uncoded, kPileShare) - lean);
}

}  // namespace whylm
