#pragma once

#include "core/linalg/design.h"

namespace whylm {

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
