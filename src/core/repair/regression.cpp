#include "core/repair/regression.h"

#include "core/kernels/kernels.h"

namespace whylm {
namespace {

// Trimmed least squares keeps this share of the rows, so the rest may be anything.
constexpr double kKeptShare = 0.6;
constexpr int kTrimmingSteps = 3;
constexpr int kWeightingSteps = 3;

// Tukey's weights reach zero at this many standard deviations.
constexpr double kTukeyLimit = 5.5;

// An effect may bend beyond the fitted rows, by about this share of its extrapolation.
constexpr double kBendShare = 0.3;

// Keeps the sums of products positive definite when the weights leave a feature constant.
constexpr double kRidge = 1e-7;

// A slope in the spread is shrunk to nothing at this many standard errors.
constexpr double kSpreadEvidence = 2;

// Residuals count towards the spread up to this many times their median.
constexpr double kLargestSize = 4;

Vector sizes_of(Vector values) {
  for (double& value : values) value = std::abs(value);
  return values;
}

// One for the smallest `share` of the sizes, and zero for the rest.
Vector smallest(Vector sizes, double share) {
  const double limit = quantile(sizes, share) * (1 + 1e-9) + 1e-12;
  for (double& size : sizes) size = size <= limit ? 1 : 0;
  return sizes;
}

// Solves R'v = b in place.
void forward_solve(const Matrix& root, double* b) {
  for (Index j = 0; j < root.columns(); ++j) {
    for (Index k = 0; k < j; ++k) b[j] -= root(k, j) * b[k];
    b[j] /= root(j, j);
  }
}

}  // namespace

Regression::Regression(const Table& table, Index column, const Vector& values, bool logged,
                       bool conditional, double step)
    : table_(&table), scale_(known_values(values, table.sample()), logged) {
  const double least = std::max(
      step * scale_.slope(quantile(known_values(values, table.sample()), 0.5)) / std::sqrt(12),
      1e-6);
  Vector target(values.size(), kNotANumber);
  for (const Index row : table.sample()) target[row] = scale_(values[row]);
  if (conditional) witnesses_ = table.witnesses(column, target);
  Indices rows;
  for (const Index row : table.sample()) {
    const auto tame = [&](Index k) { return std::abs(table.feature(k).values[row]) < kWild; };
    if (std::isfinite(target[row]) && std::all_of(witnesses_.begin(), witnesses_.end(), tame)) {
      rows.push_back(row);
    }
  }
  const Index width = length(witnesses_) + 1;
  if (width == 1 || length(rows) < 3 * width) {
    witnesses_.clear();
    noise_ = Noise(known_values(target, table.sample()), least);
    return;
  }
  Matrix x(length(rows), width);
  for (Index i = 0; i < x.rows(); ++i) {
    x(i, 0) = 1;
    for (Index j = 1; j < width; ++j) x(i, j) = table.feature(witnesses_[j - 1]).values[rows[i]];
  }
  const Vector weights = robust_weights(x, known_values(target, rows), least);
  expected_.resize(table.rows());
  for (Index row = 0; row < table.rows(); ++row) expected_[row] = predict(row, {});
  for (Index i = 0; i < x.rows(); ++i) {
    double leverage = 0;
    Expectation& at = expected_[rows[i]];
    predict(rows[i], {}, &leverage);
    const double left = std::max(1 - weights[i] * leverage, 1e-6);
    at.mean -= (target[rows[i]] - at.mean) * (1 / left - 1);
    at.spread = std::sqrt(1 + leverage / left);
  }
  // A run of far values is no sign of a growing spread.
  Indices trusted;
  for (Index i = 0; i < x.rows(); ++i) {
    if (weights[i] > 0) trusted.push_back(rows[i]);
  }
  fit_spread(trusted, target);
  Vector residuals;
  for (const Index row : rows) residuals.push_back(residual(expected_[row], values[row]));
  noise_ = Noise(residuals, least);
}

// Weighted least squares, which sets the slopes and their root. It gives the residuals.
Vector Regression::solve(const Matrix& x, const Vector& y, const Vector& weights) {
  const Kernels& kernel = kernels();
  const Index width = x.columns();
  root_ = Matrix(width, width);
  slopes_.assign(width, 0);
  Vector weighted(x.rows());
  for (Index j = 0; j < width; ++j) {
    for (Index i = 0; i < x.rows(); ++i) weighted[i] = weights[i] * x(i, j);
    slopes_[j] = kernel.dot(weighted.data(), 0, y.data(), x.rows());
    for (Index k = 0; k <= j; ++k) {
      double sum = kernel.dot(weighted.data(), 0, x.column(k), x.rows());
      for (Index l = 0; l < k; ++l) sum -= root_(l, k) * root_(l, j);
      root_(k, j) = k < j ? sum / root_(k, k) : std::sqrt(std::max(sum, 0.0) + kRidge);
    }
  }
  forward_solve(root_, slopes_.data());
  Vector residuals = y;
  for (Index j = width - 1; j >= 0; --j) {
    for (Index k = j + 1; k < width; ++k) slopes_[j] -= root_(j, k) * slopes_[k];
    slopes_[j] /= root_(j, j);
    kernel.add_scaled(x.column(j), 0, -slopes_[j], x.rows(), residuals.data());
  }
  return residuals;
}

// Trims from two starts, all the rows and the middle values, and then applies Tukey's weights.
Vector Regression::robust_weights(const Matrix& x, const Vector& y, double least) {
  Vector sizes;
  for (Vector weights : {Vector(y.size(), 1), smallest(sizes_of(y), kKeptShare)}) {
    Vector found;
    for (int step = 0; step < kTrimmingSteps; ++step) {
      found = sizes_of(solve(x, y, weights));
      weights = smallest(found, kKeptShare);
    }
    if (sizes.empty() || quantile(found, kKeptShare) < quantile(sizes, kKeptShare) * (1 - 1e-9)) {
      sizes = found;
    }
  }
  // Residuals are smaller than errors, the more so when few rows are trimmed to fit.
  const double shortfall =
      1 + 2.0 * static_cast<double>(x.columns()) / static_cast<double>(x.rows() - x.columns());
  Vector weights(y.size());
  for (int step = 0; step < kWeightingSteps; ++step) {
    noise_size_ = std::max(shortfall * quantile(sizes, 0.5) / kGaussianQuartile, least);
    for (Index i = 0; i < length(y); ++i) {
      const double share = std::min(sizes[i] / (kTukeyLimit * noise_size_), 1.0);
      weights[i] = (1 - share * share) * (1 - share * share);
    }
    sizes = sizes_of(solve(x, y, weights));
  }
  return weights;
}

Expectation Regression::predict(Index row, const Cell& changed, double* leverage) const {
  std::array<double, kMostWitnesses + 1> x{1};
  double mean = slopes_[0];
  double doubt = 0;
  for (Index j = 1; j <= length(witnesses_); ++j) {
    const double value = table_->feature_value(witnesses_[j - 1], row, changed);
    x[j] = std::isnan(value) ? 0 : value;
    mean += slopes_[j] * x[j];
    const double unseen =
        std::isnan(value) ? 1 : kBendShare * std::max(std::abs(value) - kWild, 0.0);
    doubt += std::pow(slopes_[j] * unseen / noise_size_, 2);
  }
  forward_solve(root_, x.data());
  double variance = 0;
  for (Index j = 0; j <= length(witnesses_); ++j) variance += x[j] * x[j];
  if (leverage != nullptr) *leverage = variance;
  return {mean, std::sqrt(1 + variance + doubt) * relative_spread(mean)};
}

Expectation Regression::expect(Index row, const Cell& changed) const {
  if (expected_.empty()) return {};
  // The row's pull on the fit is taken out, as it is for the cells as they stand.
  const Expectation pulled = predict(row, {});
  const Expectation moved = predict(row, changed);
  return {moved.mean + expected_[row].mean - pulled.mean, moved.spread};
}

double Regression::relative_spread(double mean) const {
  if (spread_slope_ == 0) return 1;
  return std::exp(spread_slope_ * (std::clamp(mean, mean_limits_[0], mean_limits_[1]) -
                                   (mean_limits_[0] + mean_limits_[1]) / 2));
}

void Regression::fit_spread(const Indices& rows, const Vector& target) {
  Vector means;
  Vector sizes;
  for (const Index row : rows) {
    means.push_back(expected_[row].mean);
    sizes.push_back(std::abs(target[row] - means.back()) / expected_[row].spread);
  }
  mean_limits_ = {quantile(means, 0.02), quantile(means, 0.98)};
  const double limit = kLargestSize * quantile(sizes, 0.5);
  Line moments;
  for (Index i = 0; i < length(rows); ++i) {
    moments.add(std::clamp(means[i], mean_limits_[0], mean_limits_[1]), std::min(sizes[i], limit));
  }
  const double evidence = moments.slope() / moments.slope_error();
  if (!(std::abs(evidence) > kSpreadEvidence)) return;
  spread_slope_ =
      moments.slope() / moments.mean_y() * (1 - std::pow(kSpreadEvidence / evidence, 2));
  for (Expectation& at : expected_) at.spread *= relative_spread(at.mean);
}

double Regression::density(Expectation at, double x) const {
  return noise_.density(residual(at, x)) * scale_.slope(x) / at.spread;
}

double Regression::far_density(Expectation at, double x) const {
  return noise_.far_density(residual(at, x)) * scale_.slope(x) / at.spread;
}

}  // namespace whylm
