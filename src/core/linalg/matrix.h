#pragma once

#include <algorithm>
#include <new>
#include <vector>

#include "core/platform/machine.h"
#include "core/platform/parallel.h"
#include "core/platform/types.h"

namespace whylm {

using Vector = std::vector<double>;
using Indices = std::vector<Index>;

template <typename T>
Index length(const std::vector<T>& values) {
  return static_cast<Index>(values.size());
}

// A column-major matrix in memory that someone else owns.
template <typename T>
struct MatrixSpan {
  T* data = nullptr;
  Index rows = 0;
  Index columns = 0;

  T* column(Index j) const { return data + j * rows; }
  T& operator()(Index i, Index j) const { return data[j * rows + i]; }
};

using MatrixIn = MatrixSpan<const double>;
using MatrixOut = MatrixSpan<double>;

// Storage that starts on a cache line, and has large pages if it is long.
template <typename T>
struct LineAllocator {
  using value_type = T;
  static constexpr std::align_val_t kLine{64};

  LineAllocator() = default;
  template <typename Other>
  explicit LineAllocator(const LineAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    void* start = ::operator new(count * sizeof(T), kLine);
    expect_large_write(start, count * sizeof(T));
    return static_cast<T*>(start);
  }
  void deallocate(T* start, std::size_t /*count*/) { ::operator delete(start, kLine); }
  bool operator==(const LineAllocator& /*other*/) const { return true; }
  bool operator!=(const LineAllocator& /*other*/) const { return false; }
};

// A column-major matrix that starts as zeros.
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index columns) : rows_(rows), columns_(columns), values_(rows * columns) {}

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  double* column(Index j) { return values_.data() + j * rows_; }
  const double* column(Index j) const { return values_.data() + j * rows_; }
  double& operator()(Index i, Index j) { return values_[j * rows_ + i]; }
  double operator()(Index i, Index j) const { return values_[j * rows_ + i]; }
  MatrixIn in() const { return {values_.data(), rows_, columns_}; }
  MatrixOut out() { return {values_.data(), rows_, columns_}; }

  // Keeps the leading rows and columns, in the same storage.
  void crop(Index rows, Index columns) {
    for (Index j = 1; j < columns && rows < rows_; ++j) {
      std::copy(column(j), column(j) + rows, values_.data() + j * rows);
    }
    reshape(rows, columns);
  }

  // Keeps the leading values.
  void reshape(Index rows, Index columns) {
    rows_ = rows;
    columns_ = columns;
    values_.resize(rows * columns);
  }

 private:
  Index rows_ = 0;
  Index columns_ = 0;
  std::vector<double, LineAllocator<double>> values_;
};

// Copies the upper triangle of a square matrix to the lower, in blocks that stay in cache.
inline void mirror_upper(MatrixOut matrix) {
  constexpr Index kBlock = 32;
  for (Index start = 0; start < matrix.rows; start += kBlock) {
    if (start > 0) checkpoint();
    const Index end = std::min(start + kBlock, matrix.rows);
    for (Index j = 0; j < end; ++j) {
      for (Index i = std::max(start, j + 1); i < end; ++i) matrix(i, j) = matrix(j, i);
    }
  }
}

}  // namespace whylm
