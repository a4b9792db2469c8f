#include "core/ols/rank.h"

#include <cmath>

#include "core/linalg/triangle.h"

namespace whylm {
namespace {

// Covers a column computed from others and then saved with 15 significant digits.
constexpr double kDataRounding = 16 * kEpsilon;

// A column whose residual exceeds its own noise by this much is kept without a closer look.
// The inverse confirms all such columns at once.
constexpr double kClearlyIndependent = 1e5;

}  // namespace

Vector rounding_noise(const ColumnScales& scales, double rows) {
  const double factor_rounding = (8 + 2 * std::sqrt(rows)) * kEpsilon;
  Vector noise(scales.raw.size());
  for (Index j = 0; j < length(noise); ++j) {
    noise[j] = kDataRounding * scales.raw[j] + factor_rounding * scales.shifted[j];
  }
  return noise;
}

RankDecision::RankDecision(const LevelFactor& factor, SplitTriangle upper,
                           const ColumnScales& scales, double rows, MatrixOut inverse)
    : original_(std::move(upper)), noise_(rounding_noise(scales, rows)), inverse_(inverse) {
  std::vector<bool> known_dependent(original_.lead.columns);
  for (;;) {
    sweep(factor, rows, known_dependent);
    inverse_.rows = inverse_.columns = length(kept_);
    factor.invert(triangle(), kept_, inverse_);
    const Index missed = first_missed_dependency();
    if (missed < 0) return;
    known_dependent[missed] = true;
    original_ = factor.expand(original_.lead);
  }
}

void RankDecision::sweep(const LevelFactor& factor, double rows,
                         const std::vector<bool>& known_dependent) {
  reduced_ = TriangularFactor();
  kept_.clear();
  triangle_ = original_.lead;
  const Index width = triangle_.columns;
  for (Index j = 0; j < width; ++j) {
    checkpoint_at(j);
    if (is_empty(j)) continue;
    const Index rank = length(kept_);
    const bool doubtful = !(std::abs(entry(j, j)) > kClearlyIndependent * noise_[j]);
    if (known_dependent[j] || static_cast<double>(rank) >= rows ||
        (doubtful && regress(j).dependent())) {
      checkpoint();
      if (reduced_.width() == 0) reduced_ = TriangularFactor(factor.whole().in());
      reduced_.eliminate(j);
      continue;
    }
    kept_.push_back(j);
    if (rank == j) continue;
    double* column = triangle_.column(rank);
    for (Index k = 0; k <= rank; ++k) column[k] = entry(kept_[k], j);
    std::fill(column + rank + 1, column + width, 0.0);
  }
  const Index rank = length(kept_);
  for (Index j = 1; j < rank && rank < width; ++j) {
    std::copy(triangle_.column(j), triangle_.column(j) + rank, triangle_.data + j * rank);
  }
  triangle_.rows = triangle_.columns = rank;
}

// A column and row of zeros, as of a level with no weight, needs no elimination.
bool RankDecision::is_empty(Index j) const {
  if (noise_[j] > 0) return false;
  for (Index k = j; k < original_.width(); ++k) {
    if (entry(j, k) != 0) return false;
  }
  return true;
}

// Column j of the inverse is (-b, 1) / residual, so it holds the whole test for that column.
Index RankDecision::first_missed_dependency() const {
  Vector noises;
  for (const Index j : kept_) noises.push_back(noise_[j]);
  for (Index j = 0; j < length(kept_); ++j) {
    checkpoint_at(j);
    const double* column = inverse_.column(j);
    // The product of the norms is a bound, and far quicker.
    const double bound = kernels().dot(column, 0, column, j + 1) *
                         kernels().dot(noises.data(), 0, noises.data(), j + 1);
    if (bound > 0 && bound < 1) continue;
    double noise_per_residual = 0;
    for (Index k = 0; k <= j; ++k) noise_per_residual += std::abs(column[k]) * noises[k];
    if (!(noise_per_residual < 1)) return kept_[j];
  }
  return -1;
}

ColumnFit RankDecision::regress(Index j) const {
  const Index earlier = std::lower_bound(kept_.begin(), kept_.end(), j) - kept_.begin();
  ColumnFit fit{Vector(earlier), {}, 0, noise_[j]};
  if (noise_[j] == 0) {
    // Kept columns may have moved into its place.
    fit.slopes = fit.projections;
    return fit;
  }
  for (Index k = 0; k < earlier; ++k) fit.projections[k] = entry(kept_[k], j);
  fit.slopes = fit.projections;
  back_substitute(triangle(), earlier, fit.slopes.data());
  for (Index k = 0; k < earlier; ++k) fit.noise += std::abs(fit.slopes[k]) * noise_[kept_[k]];
  // Rows of eliminated columns are zero here, so they add nothing.
  for (Index i = earlier > 0 ? kept_[earlier - 1] + 1 : 0; i <= j; ++i) {
    fit.residual = std::hypot(fit.residual, entry(i, j));
  }
  return fit;
}

}  // namespace whylm
