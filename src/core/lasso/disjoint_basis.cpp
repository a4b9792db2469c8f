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
    : scales_(count), mirror_(count), scaled_mirror_(count) {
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
  scaled_mirror_ = mirror_;
  kernels().multiply(scales_.data(), count, scaled_mirror_.data());

  Vector centres;
  for (Index i = 0; i < count; ++i) centres.push_back(moments.centre(first + i));
  const double null_mean = kernels().dot(null_.data(), 0, centres.data(), length(null_));
  kernels().add_scaled(null_share_.data(), 0, -null_mean, length(null_), centres.data());
  Vector means(rank_);
  to_coordinates(centres.data(), means.data());
  mean_squares_ = kernels().dot(means.data(), 0, means.data(), rank_);
}

void DisjointBasis::to_coordinates(const double* by_column, double* out) const {
  const double along = kernels().dot(scaled_mirror_.data(), 0, by_column, length(scales_));
  if (live_.size() == scales_.size()) {
    std::fill_n(out, rank_, 0.0);
    kernels().add_product(scales_.data(), by_column, rank_, out);
    kernels().add_scaled(mirror_.data(), 0, -along, rank_, out);
  } else {
    for (Index k = 0; k < rank_; ++k) {
      const Index i = live_[k];
      out[k] = scales_[i] * by_column[i] - along * mirror_[i];
    }
  }
  if (rank_ > 0) out[rank_ - 1] *= stretch_;
}

// Of equivalent coefficients, these are the least once standardised, as for any other group.
void DisjointBasis::to_columns(const double* coordinates, double* out) const {
  const Index count = length(scales_);
  std::fill_n(out, count, 0.0);
  if (rank_ == 0) return;
  if (live_.size() == scales_.size()) {
    std::copy_n(coordinates, rank_, out);
  } else {
    for (Index k = 0; k < rank_; ++k) out[live_[k]] = coordinates[k];
  }
  out[live_[rank_ - 1]] *= stretch_;
  const double along = kernels().dot(mirror_.data(), 0, out, count);
  kernels().add_scaled(mirror_.data(), 0, -along, count, out);
  kernels().multiply(scales_.data(), count, out);
  if (null_.empty()) return;
  const double share = kernels().dot(null_share_.data(), 0, out, count);
  kernels().add_scaled(null_.data(), 0, -share, count, out);
}

void DisjointBasis::rough_diagonal(const double* squares, double* out) const {
  for (Index k = 0; k < rank_; ++k) {
    out[k] = scales_[live_[k]] * squares[live_[k]] * scales_[live_[k]];
  }
  // The last coordinate is spread over all the columns.
  Vector unit(rank_);
  unit.back() = 1;
  Vector last(scales_.size());
  to_columns(unit.data(), last.data());
  out[rank_ - 1] = 0;
  for (const Index i : live_) out[rank_ - 1] += last[i] * squares[i] * last[i];
}

// Without its centre, a combination's mean square is larger by the square of its mean.
double DisjointBasis::bound(const double* squares) const {
  double ratio = 0;
  for (const Index i : live_) ratio = std::max(ratio, scales_[i] * squares[i] * scales_[i]);
  return ratio * (1 + mean_squares_);
}

}  // namespace whylm
