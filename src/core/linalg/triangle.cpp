#include "core/linalg/triangle.h"

namespace whylm {
namespace {

constexpr Index kBandRows = 32;

Index band_count(Index rows) { return (rows + kBandRows - 1) / kBandRows; }

double cube(Index size) { return std::pow(static_cast<double>(size), 3); }

}  // namespace

Triangle::Triangle(MatrixIn upper)
    : size_(upper.columns),
      padded_(round_up(size_, kColumnPadding), round_up(size_, kColumnPadding)) {
  for (Index j = 0; j < size_; ++j) {
    checkpoint_at(j);
    std::copy_n(upper.column(j), j + 1, padded_.column(j));
  }
  for (Index j = size_; j < padded_.columns(); ++j) padded_(j, j) = 1;
}

Matrix Triangle::inverse() const {
  Matrix result(size_, size_);
  parallel_for(band_count(size_), cube(size_) / 8, [&](Index band) {
    const Index begin = band * kBandRows;
    const Index count = std::min(kBandRows, size_ - begin);
    Tile tile(count, size_);
    for (Index i = 0; i < count; ++i) tile.column(begin + i)[i] = 1;
    kernels().solve(tile.view(count), padded_.column(0), padded_.rows(), begin);
    for (Index j = begin; j < size_; ++j) std::copy_n(tile.column(j), count, &result(begin, j));
  });
  return result;
}

// Both take a few columns at a time, since a large triangle waits on memory.
void back_substitute(MatrixIn upper, Index size, double* x) {
  constexpr Index kTogether = 4;
  for (Index end = size; end > 0; end -= kTogether) {
    const Index start = std::max<Index>(end - kTogether, 0);
    std::array<Scaled, kTogether> terms{};
    for (Index j = end - 1; j >= start; --j) {
      x[j] /= upper(j, j);
      kernels().add_scaled(upper.column(j) + start, 0, -x[j], j - start, x + start);
      terms[end - 1 - j] = {upper.column(j), 0, -x[j]};
    }
    if (start > 0) kernels().add_scaled_four(terms.data(), start, x);
  }
}

void forward_substitute(MatrixIn upper, Index size, double* x) {
  for (Index start = 0; start < size; start += kDotsTogether) {
    const Index count = std::min(kDotsTogether, size - start);
    std::array<double, kDotsTogether> known{};
    kernels().dots(x, 0, upper.column(start), upper.rows, count, start, known.data());
    for (Index j = start; j < start + count; ++j) {
      for (Index i = start; i < j; ++i) known[j - start] += upper(i, j) * x[i];
      x[j] = (x[j] - known[j - start]) / upper(j, j);
    }
  }
}

Matrix cholesky_root(MatrixIn a) {
  Matrix root(a.columns, a.columns);
  for (Index j = 0; j < a.columns; ++j) {
    checkpoint_at(j);
    double* column = root.column(j);
    std::copy_n(a.column(j), j, column);
    forward_substitute(root.in(), j, column);
    const double square = a.column(j)[j] - kernels().dot(column, 0, column, j);
    if (!std::isfinite(square) || square <= 0) return {};
    column[j] = std::sqrt(square);
  }
  return root;
}

Matrix well_conditioned_root(MatrixIn a, double most_ratio) {
  Matrix root = cholesky_root(a);
  if (root.columns() == 0) return {};
  const Vector inflations = row_squares(Triangle(root.in()).inverse().in());
  for (Index j = 0; j < a.columns; ++j) {
    if (!(inflations[j] * a.column(j)[j] <= most_ratio * most_ratio)) return {};
  }
  return root;
}

void outer_gram(MatrixIn a, MatrixOut out) {
  if (a.rows == 0) return;
  Matrix transposed(a.columns, round_up(a.rows, kColumnPadding));
  Indices first_nonzero(band_count(a.rows), a.columns);
  parallel_for(band_count(a.rows), static_cast<double>(a.rows * a.columns), [&](Index band) {
    for (Index k = a.columns - 1; k >= 0; --k) {
      for (Index i = band * kBandRows; i < std::min((band + 1) * kBandRows, a.rows); ++i) {
        transposed(k, i) = a(i, k);
        if (a(i, k) != 0) first_nonzero[band] = k;
      }
    }
  });
  parallel_for(band_count(a.rows), cube(a.rows) / 8, [&](Index band) {
    const Index begin = band * kBandRows;
    const Index count = std::min(kBandRows, a.rows - begin);
    Tile left(count, a.columns);
    Tile product(count, kBandRows);
    for (Index k = 0; k < a.columns; ++k) std::copy_n(&a(begin, k), count, left.column(k));
    for (Index start = begin; start < a.rows; start += kBandRows) {
      checkpoint();
      const Index skip = std::max(first_nonzero[band], first_nonzero[start / kBandRows]);
      TileView from = left.view(kBandRows);
      from.data += skip * from.stride;
      TileView to = product.view(kBandRows);
      to.columns = std::min(kBandRows, transposed.columns() - start);
      kernels().combine(from, transposed.column(start) + skip, a.columns, a.columns - skip, to);
      for (Index j = start; j < std::min(start + kBandRows, a.rows); ++j) {
        std::copy_n(product.column(j - start), count, &out(begin, j));
      }
    }
  });
  mirror_upper(out);
}

Vector row_squares(MatrixIn a) {
  Vector squares(a.rows);
  for (Index j = 0; j < a.columns; ++j) {
    kernels().add_product(a.column(j), a.column(j), a.rows, squares.data());
  }
  return squares;
}

Matrix pad_columns(MatrixIn matrix) {
  Matrix padded(matrix.rows, round_up(matrix.columns, kColumnPadding));
  std::copy_n(matrix.data, matrix.rows * matrix.columns, padded.column(0));
  return padded;
}

}  // namespace whylm
