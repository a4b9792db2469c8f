#include "core/lasso/features.h"

#include "core/linalg/cholesky.h"

namespace whylm {

Features::Features(Moments& moments, const Penalty& penalty, double response_scale,
                   bool free_intercept)
    : starts_(penalty.starts), disjoint_(starts_.size()), mean_squares_(starts_.size(), 1) {
  for (Index f = 0; f < length(penalty.factors); ++f) {
    offsets_.push_back(length(bases_));
    const Index j = starts_[f];
    const double factor = penalty.factors[f];
    Index rank = 0;
    if (std::isinf(factor) || response_scale == 0) {
      // Nothing to fit.
    } else if (columns(f) > 1) {
      rank = add_group_basis(moments, f);
      if (rank > 0) largest_scale_ = std::max(largest_scale_, 1.0);
    } else if (moments.mean_square(j) > 0) {
      const double square = moments.variance(j) > 0 ? moments.variance(j) : moments.mean_square(j);
      bases_.push_back(penalty.standardise ? 1 / std::sqrt(square) : 1);
      largest_scale_ = std::max(largest_scale_, bases_.back() * std::sqrt(moments.mean_square(j)));
      mean_squares_[f] = bases_.back() * moments.mean_square(j) * bases_.back();
      rank = 1;
    }
    ranks_.push_back(rank);
    lasso_weights_.push_back(rank > 0 ? factor * penalty.alpha * std::sqrt(rank) : 0);
    ridge_weights_.push_back(rank > 0 ? factor * (1 - penalty.alpha) / response_scale : 0);
  }
  if (free_intercept) add_intercept();
}

// On the columns' scale, so that one tolerance serves for it and for them.
void Features::add_intercept() {
  if (largest_scale_ == 0) largest_scale_ = 1;
  starts_.push_back(starts_.back() + 1);
  offsets_.push_back(length(bases_));
  bases_.push_back(largest_scale_);
  mean_squares_.back() = largest_scale_ * largest_scale_;
  ranks_.push_back(1);
  lasso_weights_.push_back(0);
  ridge_weights_.push_back(0);
}

Index Features::add_group_basis(Moments& moments, Index f) {
  constexpr double kDependent = 1e-11;
  if (DisjointBasis::suits(moments, starts_[f], columns(f))) {
    disjoint_[f] = std::make_unique<DisjointBasis>(moments, starts_[f], columns(f), kDependent);
    return disjoint_[f]->rank();
  }
  const Indices own = columns_of({f});
  const Index size = length(own);
  Vector scales;
  for (const Index j : own) {
    scales.push_back(moments.mean_square(j) > 0 ? 1 / std::sqrt(moments.mean_square(j)) : 0);
  }
  Matrix correlation(size, size);
  for (Index k = 0; k < size; ++k) {
    checkpoint_at(k);
    moments.products(own[k], own, correlation.column(k));
    for (Index i = 0; i < size; ++i) correlation(i, k) *= scales[i] * scales[k];
  }
  const Matrix basis = whitening_basis(correlation.in(), kDependent);
  for (Index k = 0; k < basis.columns(); ++k) {
    for (Index i = 0; i < size; ++i) bases_.push_back(scales[i] * basis(i, k));
  }
  return basis.columns();
}

void Features::append_columns(Index f, Indices& out) const {
  for (Index j = starts_[f]; j < starts_[f + 1]; ++j) out.push_back(j);
}

Indices Features::columns_of(const Indices& features) const {
  Indices columns;
  columns.reserve(features.size());
  for (const Index f : features) append_columns(f, columns);
  return columns;
}

void Features::to_coordinates(Index f, const double* by_column, double* out) const {
  if (disjoint_[f]) return disjoint_[f]->to_coordinates(by_column, out);
  const double* entries = bases_.data() + offsets_[f];
  if (columns(f) == 1 && rank(f) == 1) {
    *out = *entries * *by_column;
    return;
  }
  for (Index k = 0; k < rank(f); ++k) {
    out[k] = kernels().dot(entries + k * columns(f), 0, by_column, columns(f));
  }
}

void Features::to_columns(Index f, const double* coordinates, double* out) const {
  if (disjoint_[f]) return disjoint_[f]->to_columns(coordinates, out);
  const double* entries = bases_.data() + offsets_[f];
  for (Index i = 0; i < columns(f); ++i) {
    double total = 0;
    for (Index k = 0; k < rank(f); ++k) total += entries[k * columns(f) + i] * coordinates[k];
    out[i] = total;
  }
}

}  // namespace whylm
