#include "core/lasso/disjoint_basis.h"

namespace whylm {

bool DisjointBasis::suits(const Moments& moments, Index first, Index count) {
  const WeightedRows* rows = moments.rows();
  if (rows == nullptr || rows->sparse(first) == nullptr) return false;
  std::vector<bool> taken(rows->count());
  for (Index j = first; j < first + count; ++j) {
    const Part* part = rows->sparse(j);
    if (part == nullptr) return false;
    for (int k = 0; k < part->size; ++k) {
      if (taken[part->codes[k]]) return false;
      taken[part->codes[k]] = true;
    }
  }
  return true;
}

DisjointBasis::DisjointBasis(const Moments& moments, Index first, Index count, double negligible)
    : scales_(count), mirror_(count) {
  double square = 0;  // of u
  for (Index i = 0; i < count; ++i) {
    const double centre = moments.centre(first + i);
    if (!(moments.mean_square(first + i) > 0)) continue;
    live_.push_back(i);
    scales_[i] = 1 / std::sqrt(moments.mean_square(first + i) + centre * centre);
    mirror_[i] = scales_[i] * centre;
    square += mirror_[i] * mirror_[i];
  }
  rank_ = length(live_);
  if (square == 0) return;

  if (1 - square > negligible) {
    stretch_ = 1 / std::sqrt(1 - square);
  } else {
    --rank_;
    double total = 0;
    for (Index i = 0; i < count; ++i) {
      null_.push_back(scales_[i] * mirror_[i]);
      null_share_.push_back(null_[i] * moments.mean_square(first + i));
      total += null_[i] * null_share_[i];
    }
    for (double& share : null_share_) share /= total;
  }
  double& last = mirror_[live_.back()];
  last += std::copysign(std::sqrt(square), last);
  const double size = std::sqrt(std::sqrt(square) * std::abs(last));
  for (double& value : mirror_) value /= size;
}

void DisjointBasis::to_coordinates(const double* by_column, double* out) const {
  double along = 0;
  for (const Index i : live_) along += mirror_[i] * scales_[i] * by_column[i];
  for (Index k = 0; k < rank_; ++k) {
    const Index i = live_[k];
    out[k] = scales_[i] * by_column[i] - along * mirror_[i];
  }
  if (rank_ > 0) out[rank_ - 1] *= stretch_;
}

// Of equivalent coefficients, these are the least once standardised, as for any other group.
void DisjointBasis::to_columns(const double* coordinates, double* out) const {
  const Index count = length(scales_);
  std::fill_n(out, count, 0.0);
  if (rank_ == 0) return;
  for (Index k = 0; k < rank_; ++k) out[live_[k]] = coordinates[k];
  out[live_[rank_ - 1]] *= stretch_;
  const double along = kernels().dot(mirror_.data(), 0, out, count);
  kernels().add_scaled(mirror_.data(), 0, -along, count, out);
  kernels().multiply(scales_.data(), count, out);
  if (null_.empty()) return;
  const double share = kernels().dot(null_share_.data(), 0, out, count);
  kernels().add_scaled(null_.data(), 0, -share, count, out);
}

}  // namespace whylm
