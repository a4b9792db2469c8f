#include "core/ols/level_regression.h"

#include <cmath>
#include <numeric>

#include "core/linalg/triangle.h"

namespace whylm {

LevelRegression::LevelRegression(const LevelFactor& factor, Index width, const ColumnScales& scales,
                                 double rows)
    : factor_(factor),
      others_(factor.other_columns()),
      narrow_(width - factor.levels.count()),
      kept_(others_.begin(), others_.begin() + narrow_),
      noise_(rounding_noise(scales, rows)),
      rows_(rows) {
  for (Index g = 0; g < factor.levels.count(); ++g) {
    if (factor.levels.totals[g] > 0) kept_.push_back(factor.levels.columns[g]);
  }
  std::inplace_merge(kept_.begin(), kept_.begin() + narrow_, kept_.end());
}

Vector LevelRegression::in_order(const Vector& own, const Vector& by_level) const {
  Vector all(factor_.width());
  for (Index k = 0; k < narrow_; ++k) all[others_[k]] = own[k];
  for (Index g = 0; g < length(by_level); ++g) all[factor_.levels.columns[g]] = by_level[g];
  Vector values;
  for (const Index j : kept_) values.push_back(all[j]);
  return values;
}

// No entry of the inverse exceeds its row's norm, so this bounds RankDecision's test of any column.
bool LevelRegression::is_clearly_independent() const {
  const Vector norms = sensitivity(nullptr);
  double bound = 0;
  for (Index k = 0; k < length(kept_); ++k) bound += norms[k] * noise_[kept_[k]];
  return bound < 0.1 && static_cast<double>(length(kept_)) < rows_;
}

Vector LevelRegression::sensitivity(const Vector* shift) const {
  const Levels& levels = factor_.levels;
  Vector row(narrow_);
  const auto squares = [&] {
    forward_substitute(factor_.rest.in(), narrow_, row.data());
    return std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  };
  Vector own(narrow_);
  for (Index k = 0; k < narrow_; ++k) {
    const bool unshifts = k == 0 && shift != nullptr;
    for (Index i = 0; i < narrow_; ++i) row[i] = unshifts ? -(*shift)[others_[i]] : 0;
    row[k] = 1;
    own[k] = std::sqrt(squares());
  }
  Vector by_level(levels.count());
  for (Index g = 0; g < levels.count(); ++g) {
    checkpoint_at(g);
    for (Index k = 0; k < narrow_; ++k) row[k] = levels.means(g, k);
    if (levels.totals[g] > 0) by_level[g] = std::sqrt(1 / levels.totals[g] + squares());
  }
  return in_order(own, by_level);
}

ColumnFit LevelRegression::regress(Index j) const {
  if (j < others_[narrow_]) {
    return {{}, Vector(std::lower_bound(kept_.begin(), kept_.end(), j) - kept_.begin()), 0, 0};
  }
  const Index target = j - factor_.levels.count();
  const double* column = factor_.rest.column(target);
  Vector own(column, column + narrow_);
  back_substitute(factor_.rest.in(), narrow_, own.data());
  Indices used(narrow_);
  std::iota(used.begin(), used.end(), 0);
  ColumnFit fit{{}, in_order(own, factor_.levels.coefficients(target, used, own)), 0, noise_[j]};
  for (Index k = 0; k < length(kept_); ++k) fit.noise += std::abs(fit.slopes[k]) * noise_[kept_[k]];
  for (Index i = narrow_; i <= target; ++i) fit.residual = std::hypot(fit.residual, column[i]);
  if (j == factor_.width() - 1) {
    const Vector projections = factor_.last_column();
    for (const Index i : kept_) fit.projections.push_back(projections[i]);
  }
  return fit;
}

}  // namespace whylm
