#include "core/lasso/gram.h"

namespace whylm {

double Gram::operations() const {
  constexpr double kPerLevel = 40;
  constexpr double kPerCell = 8;
  return static_cast<double>(size()) * static_cast<double>(owners_.size()) +
         kPerLevel * static_cast<double>(levels_.squares.size()) +
         kPerCell * static_cast<double>(levels_.cells.size());
}

void Gram::clear() {
  wide_.clear();
  narrow_.clear();
  for (Indices* values : {&columns_, &slot_, &owners_}) values->clear();
  levels_ = {};
}

void Gram::add(const Indices& features, const Products& products,
               std::optional<LevelProducts> levels) {
  const Index old_size = size();
  const Index old_slots = length(owners_);
  std::vector<Block> added;
  for (const Index f : features) {
    const bool is_applied = levels && features_.is_wide(f);
    (is_applied ? wide_ : added).push_back({f, size()});
    if (is_applied) features_.append_columns(f, columns_);
    for (Index k = 0; k < features_.rank(f); ++k) {
      slot_.push_back(is_applied ? -1 : length(owners_));
      if (!is_applied) owners_.push_back(size() - 1);
    }
  }
  dense_.reserve(size(), length(owners_));
  for (const Block& block : added) {
    checkpoint();
    narrow_.push_back(block);
    features_.append_columns(block.feature, columns_);
    fill(block, products);
  }
  for (Index j = 0; j < length(owners_); ++j) {
    for (Index i = std::max(old_slots, j + 1); i < length(owners_); ++i) {
      dense_(owners_[i], j) = dense_(owners_[j], i);
    }
  }
  diagonal_.resize(size());
  for (Index k = old_size; k < size(); ++k) diagonal_[k] = is_level(k) ? 1 : dense_(k, slot_[k]);
  spelled_ = Matrix();
  if (!levels) return;
  levels_ = std::move(*levels);
  if (!has_orthonormal_levels()) add_level_diagonal();
}

// The last narrow feature's products with the wide features, and with the narrow up to itself.
void Gram::fill(const Block& block, const Products& products) {
  const Index rank = features_.rank(block.feature);
  const Index count = features_.columns(block.feature);
  const Index end = has_levels() ? size() : block.at + rank;
  Vector by_column(columns_.size());
  Matrix half_done(end, count);
  for (Index i = 0; i < count; ++i) {
    checkpoint_at(i);
    products(features_.first_column(block.feature) + i, columns_, by_column.data());
    const double* next = by_column.data();
    for (const auto* blocks : {&wide_, &narrow_}) {
      for (const Block& other : *blocks) {
        features_.to_coordinates(other.feature, next, &half_done(other.at, i));
        next += features_.columns(other.feature);
      }
    }
  }
  const Index slot = slot_[block.at];
  if (count == 1) {
    const double scale = features_.scale(block.feature);
    for (Index row = 0; row < end; ++row) dense_(row, slot) = scale * half_done(row, 0);
    return;
  }
  Vector by_coordinate(rank);
  for (Index row = 0; row < end; ++row) {
    checkpoint_at(row);
    for (Index i = 0; i < count; ++i) by_column[i] = half_done(row, i);
    features_.to_coordinates(block.feature, by_column.data(), by_coordinate.data());
    for (Index k = 0; k < rank; ++k) dense_(row, slot + k) = by_coordinate[k];
  }
}

void Gram::add_level_diagonal() {
  const double* squares = levels_.squares.data();
  for (const auto& [f, at] : wide_) {
    features_.disjoint_basis(f).rough_diagonal(squares, &diagonal_[at]);
    squares += features_.columns(f);
  }
}

double Gram::entry(Index i, Index j) {
  if (!is_level(j)) return dense_(i, slot_[j]);
  if (!is_level(i)) return dense_(j, slot_[i]);
  if (spelled_.rows() == 0) {
    spelled_ = Matrix(size(), size());
    Vector unit(size());
    for (Index k = 0; k < size(); ++k) {
      checkpoint();
      unit[k] = 1;
      if (is_level(k)) add_level_times(unit, spelled_.column(k));
      unit[k] = 0;
    }
  }
  return spelled_(i, j);
}

// Gershgorin's bound. In least squares the block is a multiple of the identity, but for rounding.
double Gram::bound(Index feature, Index at) const {
  if (is_level(at)) {
    if (has_orthonormal_levels()) return 1;
    const double* squares = levels_.squares.data();
    for (Index w = 0; wide_[w].at != at; ++w) squares += features_.columns(wide_[w].feature);
    return features_.disjoint_basis(feature).bound(squares);
  }
  const Index rank = features_.rank(feature);
  double most = 0;
  for (Index k = at; k < at + rank; ++k) {
    const double* entries = dense_.column(slot_[k]) + at;
    double total = 0;
    for (Index i = 0; i < rank; ++i) total += std::abs(entries[i]);
    most = std::max(most, total);
  }
  return most > 1.001 * diagonal_[at] ? most : diagonal_[at];
}

// The part of the product that is among the levels.
void Gram::add_level_times(const Vector& values, double* out) const {
  if (has_orthonormal_levels()) {
    const auto [f, at] = wide_.front();
    return kernels().add_scaled(&values[at], 0, 1, features_.rank(f), out + at);
  }
  Vector by_column(levels_.squares.size());
  double* next = by_column.data();
  for (const auto& [f, at] : wide_) {
    features_.to_columns(f, &values[at], next);
    next += features_.columns(f);
  }
  Vector product = by_column;
  kernels().multiply(levels_.squares.data(), length(product), product.data());
  for (const LevelProducts::Cell& cell : levels_.cells) {
    product[cell.first] += cell.value * by_column[cell.second];
    product[cell.second] += cell.value * by_column[cell.first];
  }
  next = product.data();
  for (const auto& [f, at] : wide_) {
    features_.to_coordinates(f, next, by_column.data());
    kernels().add_scaled(by_column.data(), 0, 1, features_.rank(f), out + at);
    next += features_.columns(f);
  }
}

Vector Gram::times(const Vector& values) const {
  Vector product(values.size());
  for (Index slot = 0; slot < length(owners_); ++slot) {
    const Index k = owners_[slot];
    const double* column = dense_.column(slot);
    if (values[k] != 0) kernels().add_scaled(column, 0, values[k], size(), product.data());
    for (const auto& [f, at] : wide_) {
      product[k] += kernels().dot(column + at, 0, &values[at], features_.rank(f));
    }
  }
  if (has_levels()) add_level_times(values, product.data());
  return product;
}

void Gram::add_columns(Index at, Index count, const double* values, double* out) const {
  if (is_level(at)) {
    Vector all(size());
    std::copy_n(values, count, &all[at]);
    kernels().add_scaled(times(all).data(), 0, 1, size(), out);
    return;
  }
  for (Index k = 0; k < count; ++k) {
    kernels().add_scaled(dense_.column(slot_[at + k]), 0, values[k], size(), out);
  }
}

}  // namespace whylm
