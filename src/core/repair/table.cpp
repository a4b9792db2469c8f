#include "core/repair/table.h"

#include <numeric>

#include "core/kernels/kernels.h"
#include "core/repair/noise.h"

namespace whylm {
namespace {

// Faulty values must not decide which columns predict another.
constexpr double kClip = 3;

constexpr Index kRowsPerWitness = 5;

// A feature with less than this share of its variance left repeats those already chosen.
constexpr double kLeastNewVariance = 1e-3;

// Up to this share of a column may be zero or negative by mistake.
constexpr double kStrayShare = 0.02;

// A value is wild this many times the range of the others beyond that range.
constexpr double kWildRanges = 2;

double knee_of(const Vector& values) {
  Vector sizes;
  for (const double value : values) {
    if (value != 0) sizes.push_back(std::abs(value));
  }
  if (sizes.empty()) return 1;
  const double bottom = quantile(values, kStrayShare);
  if (bottom > 0) return bottom / 20;
  return quantile(sizes, bottom < 0 ? 0.5 : 0.1);
}

bool has_two_values(const Vector& values) {
  if (values.empty()) return true;
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  return std::all_of(values.begin(), values.end(),
                     [low = *low, high = *high](double x) { return x == low || x == high; });
}

double dot(const Vector& a, const Vector& b) {
  return kernels().dot(a.data(), 0, b.data(), length(a));
}

}  // namespace

Vector known_values(const Vector& values, const Indices& rows) {
  Vector known;
  known.reserve(rows.size());
  for (const Index row : rows) {
    if (std::isfinite(values[row])) known.push_back(values[row]);
  }
  return known;
}

Indices wild_rows(MatrixIn values, const Indices& fitted) {
  const Indices sample = thinned(fitted, kMostFitted);
  std::vector<bool> wild(values.rows);
  for (Index j = 0; j < values.columns; ++j) {
    const Vector column(values.column(j), values.column(j) + values.rows);
    const Vector known = known_values(column, sample);
    const double stray = std::max(kStrayShare, 1 / static_cast<double>(known.size()));
    const double bottom = quantile(known, std::min(stray, 0.5));
    const double top = quantile(known, std::max(1 - stray, 0.5));
    if (!(top > bottom)) continue;
    const double reach = kWildRanges * (top - bottom);
    for (Index i = 0; i < values.rows; ++i) {
      if (column[i] > top + reach || column[i] < bottom - reach) wild[i] = true;
    }
    // Many rows may be wild together, and then they widen that range.
    const Scale plain(known, false);
    const Scale logged(known, true);
    for (Index i = 0; i < values.rows; ++i) {
      if (std::abs(plain(column[i])) > kWild && std::abs(logged(column[i])) > kWild) wild[i] = true;
    }
  }
  Indices rows;
  for (Index i = 0; i < values.rows; ++i) {
    if (wild[i]) rows.push_back(i);
  }
  return rows;
}

Scale::Scale(const Vector& values, bool logged) {
  if (values.empty()) return;
  knee_ = logged ? knee_of(values) : 0;
  centre_ = bent(quantile(values, 0.5));
  // A column that mostly has one value shows its spread only further out.
  for (const double share : {0.25, 0.1, 0.02, 0.0}) {
    const double range = bent(quantile(values, 1 - share)) - bent(quantile(values, share));
    if (range > 0) {
      spread_ = range / (2 * kGaussianQuartile);
      break;
    }
  }
}

Table::Table(MatrixIn values, Indices fitted, Index response, Index prediction)
    : values_(values.rows, values.columns),
      fitted_(std::move(fitted)),
      sample_(thinned(fitted_, kMostFitted)),
      response_(response),
      prediction_(prediction) {
  std::transform(values.data, values.data + values.rows * values.columns, values_.column(0),
                 [](double x) { return std::isfinite(x) ? x : kNotANumber; });
  for (Index j = 0; j < values.columns; ++j) {
    const Vector known = known_values(column(j), sample_);
    const bool indicator = has_two_values(known);
    features_.push_back({j, Scale(known, false), indicator, {}});
    if (!indicator) features_.push_back({j, Scale(known, true), false, {}});
  }
  const Index count = length(features_);
  clipped_.resize(count);
  parallel_for(count, 50.0 * static_cast<double>(count * rows()), [&](Index k) {
    Witness& made = features_[k];
    made.values = column(made.column);
    for (double& value : made.values) value = made.scale(value);
    clipped_[k] = clipped(made.values);
  });
  correlations_ = Matrix(count, count);
  parallel_for(count, static_cast<double>(count * count * length(sample_)), [&](Index k) {
    for (Index l = 0; l <= k; ++l) correlations_(l, k) = dot(clipped_[k], clipped_[l]);
  });
  mirror_upper(correlations_.out());
}

double Table::feature_value(Index k, Index row, const Cell& changed) const {
  const Witness& witness = features_[k];
  return witness.column == changed.column ? witness.scale(changed.value) : witness.values[row];
}

// The sample's values, centred and of unit length, with zero at a gap.
Vector Table::clipped(const Vector& values) const {
  Vector out;
  double sum = 0;
  double known = 0;
  for (const Index row : sample_) {
    out.push_back(std::clamp(values[row], -kClip, kClip));
    if (std::isnan(out.back())) continue;
    sum += out.back();
    ++known;
  }
  for (double& value : out) value = std::isnan(value) ? 0 : value - sum / known;
  const double size = std::sqrt(dot(out, out));
  for (double& value : out) value = size > 1e-9 ? value / size : 0;
  return out;
}

// Forward selection, until a feature no longer pays for itself and for the search.
Indices Table::witnesses(Index column, const Vector& target) const {
  const Vector y = clipped(target);
  const Index count = length(features_);
  Vector shared(count);
  Vector left(count);
  for (Index k = 0; k < count; ++k) {
    const Index from = features_[k].column;
    if (from == column || (from == prediction_ && column != response_)) continue;
    shared[k] = dot(clipped_[k], y);
    left[k] = correlations_(k, k);
  }
  const Index rows = length(known_values(target, sample_));
  const double price = std::log(static_cast<double>(rows * count + 1));
  Indices chosen;
  std::vector<Vector> directions;
  double unexplained = 1;
  while (length(chosen) < std::min(kMostWitnesses, rows / kRowsPerWitness)) {
    Index best = -1;
    double most = 0;
    for (Index k = 0; k < count; ++k) {
      const double explained = left[k] > kLeastNewVariance ? shared[k] * shared[k] / left[k] : 0;
      if (explained > most * (1 + 1e-9)) {
        best = k;
        most = explained;
      }
    }
    const auto df = static_cast<double>(rows - length(chosen) - 2);
    if (best < 0 || unexplained < 1e-10 || most < -unexplained * std::expm1(-price / df)) break;
    Vector direction(correlations_.column(best), correlations_.column(best) + count);
    for (const Vector& earlier : directions) {
      for (Index k = 0; k < count; ++k) direction[k] -= earlier[k] * earlier[best];
    }
    const double size = std::sqrt(left[best]);
    const double along = shared[best] / size;
    for (Index k = 0; k < count; ++k) {
      direction[k] /= size;
      shared[k] -= direction[k] * along;
      left[k] -= direction[k] * direction[k];
    }
    unexplained -= most;
    chosen.push_back(best);
    directions.push_back(std::move(direction));
  }
  return chosen;
}

}  // namespace whylm
