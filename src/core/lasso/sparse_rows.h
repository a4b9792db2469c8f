#pragma once

#include "core/linalg/design.h"

namespace whylm {

// out[s] += the column's dot product with values[, s], for Count values of s from `first`.
template <Index Count>
void add_sparse_dots(const Part& column, MatrixIn values, Index first, double* out) {
  std::array<double, Count> totals{};
  for (int k = 0; k < column.size; ++k) {
#pragma GCC unroll 8
    for (Index s = 0; s < Count; ++s)
      totals[s] += column.values[k] * values(column.codes[k], first + s);
  }
  for (Index s = 0; s < Count; ++s) out[first + s] += totals[s];
}

inline void add_sparse_dots(const Part& column, MatrixIn values, double* out) {
  Index s = 0;
  for (; s + 5 <= values.columns; s += 5) add_sparse_dots<5>(column, values, s, out);
  for (; s < values.columns; ++s) add_sparse_dots<1>(column, values, s, out);
}

inline void add_sparse(const Part& column, double scale, double* out) {
  for (int k = 0; k < column.size; ++k) out[column.codes[k]] += scale * column.values[k];
}

struct SparseEntry {
  Index column;
  double value;
};

using SparseRow = std::vector<SparseEntry>;

// A growing set of sparse columns, stored by row. Their products with another sparse column then
// cost one step for each pair of entries that share a row.
class SparseRows {
 public:
  explicit SparseRows(Index rows) : row_count_(rows) {}

  // Returns the column's position among the products.
  Index add(const Part& column) {
    rows_.resize(row_count_);
    for (int k = 0; k < column.size; ++k) {
      rows_[column.codes[k]].push_back({count_, column.values[k]});
    }
    return count_++;
  }

  Vector products(const Part& column, const double* weights) const {
    Vector totals(count_);
    for (int k = 0; count_ > 0 && k < column.size; ++k) {
      const int row = column.codes[k];
      const double scale = weights[row] * column.values[k];
      for (const SparseEntry& entry : rows_[row]) totals[entry.column] += scale * entry.value;
    }
    return totals;
  }

 private:
  Index row_count_;
  Index count_ = 0;
  std::vector<SparseRow> rows_;
};

}  // namespace whylm
