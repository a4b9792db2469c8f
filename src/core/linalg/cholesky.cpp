#include "core/linalg/cholesky.h"

#include <numeric>

#include "core/linalg/triangle.h"

namespace whylm {
namespace {

constexpr Index kBand = 128;
constexpr Index kPanel = kRowPadding;
constexpr double kSmallestPivot = 1e-12;

// A[order, order] = U'U, where U is the first `rank` rows of `upper`.
struct PivotedCholesky {
  Matrix upper;
  Indices order;
  Index rank = 0;

  PivotedCholesky(MatrixIn a, double negligible) : upper(a.rows, a.rows), order(a.rows) {
    std::iota(order.begin(), order.end(), 0);
    Vector left(a.rows);
    for (Index j = 0; j < a.rows; ++j) left[j] = a(j, j);
    for (; rank < a.rows; ++rank) {
      checkpoint();
      const Index best = std::max_element(left.begin() + rank, left.end()) - left.begin();
      if (!(left[best] > negligible)) break;
      std::swap(left[rank], left[best]);
      std::swap(order[rank], order[best]);
      for (Index i = 0; i < rank; ++i) std::swap(upper(i, rank), upper(i, best));
      upper(rank, rank) = std::sqrt(left[rank]);
      for (Index j = rank + 1; j < a.rows; ++j) {
        const double known = kernels().dot(upper.column(rank), 0, upper.column(j), rank);
        upper(rank, j) = (a(order[j], order[rank]) - known) / upper(rank, rank);
        left[j] -= upper(rank, j) * upper(rank, j);
      }
    }
  }
};

}  // namespace

void GrowingMatrix::reserve(Index rows, Index columns) {
  if (rows <= values_.rows() && columns <= values_.columns()) return;
  const auto capacity = [&](Index size, Index present) {
    const Index wanted = 2 * size > most_ ? std::max(size, most_) : size + size / 2;
    return size <= present ? present : round_up(wanted, 16) + 8;
  };
  rows = capacity(rows, values_.rows());
  columns = capacity(columns, values_.columns());
  // Operating systems promise more memory than they have, so a failure could come too late.
  const double bytes = 8 * static_cast<double>(rows) * static_cast<double>(columns);
  if (bytes > 1e8 && bytes > memory_limit() / 4) throw std::bad_alloc();
  Matrix larger(rows, columns);
  for (Index j = 0; j < values_.columns(); ++j) {
    std::copy_n(values_.column(j), values_.rows(), larger.column(j));
  }
  values_ = std::move(larger);
}

void UpdatedCholesky::extend(Index new_size, const std::function<double(Index, Index)>& entry,
                             const double* right_side) {
  upper_.reserve(new_size + kRowPadding, new_size + kRowPadding);
  if (right_side != nullptr) std::copy_n(right_side, new_size, upper_.column(new_size));
  if (size_ == new_size && right_side != nullptr) {
    forward_substitute(upper_.in(), size_, upper_.column(size_));
  }
  while (size_ < new_size) {
    const Index end = std::min(size_ + kBand, new_size);
    for (Index j = size_; j < end; ++j) {
      for (Index i = 0; i <= j; ++i) upper_(i, j) = entry(i, j);
    }
    append_band(end, end == new_size && right_side != nullptr ? end + 1 : end);
  }
}

// The columns from size_ up to `last` are solved together, which reads the triangle once. Those
// before `end` join it.
void UpdatedCholesky::append_band(Index end, Index last) {
  const Index settled = size_ / kPanel * kPanel;
  const Index share = std::min(round_up(last - size_, 2 * kColumnPadding) / 2, kBand / 4);
  const auto operations = static_cast<double>(settled * settled * (last - size_)) / 8;
  parallel_for((last - size_ + share - 1) / share, operations, [&](Index task) {
    const Index first = size_ + task * share;
    for (Index top = 0; top < settled; top += kPanel) {
      solve_panel(top, top + kPanel, first, std::min(first + share, last));
    }
  });
  for (Index top = settled; top < end; top += kPanel) {
    checkpoint();
    solve_panel(top, std::min(top + kPanel, end), std::max(size_, top), last);
  }
  size_ = end;
}

// Turns these rows of these columns from A's into R's, once the rows above are done.
void UpdatedCholesky::solve_panel(Index top, Index bottom, Index first, Index last) {
  const Index stride = upper_.in().rows;
  const Index columns = round_up(last - first, kColumnPadding);
  std::array<double, kPanel*(kBand + kColumnPadding)> known;
  std::fill_n(known.begin(), kPanel * columns, 0.0);
  for (Index row = 0; row < top; row += kTileRows) {
    const Index rows = std::min(kTileRows, top - row);
    kernels().cross({upper_.column(top) + row, stride, rows, kPanel},
                    {upper_.column(first) + row, stride, rows, columns}, known.data(), kPanel,
                    false);
  }
  for (Index i = top; i < bottom; ++i) {
    for (Index j = std::max(first, i); j < last; ++j) {
      double& entry = upper_(i, j);
      const double left = entry - known[(j - first) * kPanel + i - top] -
                          kernels().dot(upper_.column(i) + top, 0, upper_.column(j) + top, i - top);
      entry = i < j ? left / upper_(i, i) : std::sqrt(std::max(left, kSmallestPivot * entry));
    }
  }
}

// Shifting the later columns left leaves entries below the diagonal, which rotations remove.
// Columns go a few at a time, because one column's rotations each wait for the last.
void UpdatedCholesky::remove(Index position) {
  constexpr Index kTogether = 8;
  --size_;
  Vector cosines(size_);
  Vector sines(size_);
  const auto rotate = [&](Index i, Index j) {
    double* x = upper_.column(j) + i;
    const double top = x[0];
    x[0] = cosines[i] * top + sines[i] * x[1];
    x[1] = cosines[i] * x[1] - sines[i] * top;
  };
  for (Index start = position; start < size_; start += kTogether) {
    const Index end = std::min(start + kTogether, size_);
    for (Index j = start; j < end; ++j) std::copy_n(upper_.column(j + 1), j + 2, upper_.column(j));
    for (Index i = position; i < end; ++i) {
      if (i >= start) {
        const double norm = std::hypot(upper_(i, i), upper_(i + 1, i));
        cosines[i] = upper_(i, i) / norm;
        sines[i] = upper_(i + 1, i) / norm;
      }
      for (Index j = std::max(start, i); j < end; ++j) rotate(i, j);
    }
  }
  std::copy_n(upper_.column(size_ + 1), size_ + 1, upper_.column(size_));
  for (Index i = position; i < size_; ++i) rotate(i, size_);
}

Matrix UpdatedCholesky::triangle() const {
  Matrix copy(size_, size_);
  for (Index j = 0; j < size_; ++j) std::copy_n(upper_.column(j), j + 1, copy.column(j));
  return copy;
}

Vector UpdatedCholesky::solution() const {
  Vector x(upper_.column(size_), upper_.column(size_) + size_);
  back_substitute(upper_.in(), size_, x.data());
  return x;
}

void UpdatedCholesky::solve(double* x) const {
  forward_substitute(upper_.in(), size_, x);
  back_substitute(upper_.in(), size_, x);
}

// The inverse of the pivoted factor, less its part in the null space.
Matrix whitening_basis(MatrixIn a, double negligible) {
  const Index size = a.rows;
  const PivotedCholesky factor(a, negligible);
  const Index rank = factor.rank;
  Matrix null_space(size, size - rank);
  const auto remove_null_part = [&](double* x, Index count) {
    checkpoint();
    for (Index k = 0; k < 2 * count; ++k) {
      const double* direction = null_space.column(k % count);
      kernels().add_scaled(direction, 0, -kernels().dot(direction, 0, x, size), size, x);
    }
  };
  for (Index k = 0; k < size - rank; ++k) {
    double* x = null_space.column(k);
    std::copy_n(factor.upper.column(rank + k), rank, x);
    back_substitute(factor.upper.in(), rank, x);
    x[rank + k] = -1;
    remove_null_part(x, k);
    const double norm = std::sqrt(kernels().dot(x, 0, x, size));
    for (Index i = 0; i < size; ++i) x[i] /= norm;
  }
  Matrix basis(size, rank);
  for (Index k = 0; k < rank; ++k) {
    Vector x(size);
    x[k] = 1;
    back_substitute(factor.upper.in(), k + 1, x.data());
    remove_null_part(x.data(), size - rank);
    for (Index i = 0; i < size; ++i) basis(factor.order[i], k) = x[i];
  }
  return basis;
}

}  // namespace whylm
