#pragma once

#include "core/linalg/design.h"

namespace whylm {

// A design in which the indicators of factors with many levels are sparse columns.
class SparseLevels {
 public:
  explicit SparseLevels(Design given) : design_(std::move(given)) {
    // A factor with fewer columns is read faster as dense ones.
    constexpr Index kManyLevels = 6;
    std::vector<Column> columns;
    for (const IndicatorSet& set : design_.indicator_sets()) {
      if (length(set.columns) < kManyLevels) continue;
      for (Index j = length(columns); j < design_.width(); ++j)
        columns.push_back(design_.column(j));
      ones_.resize(design_.rows(), 1);
      level_rows_.resize(design_.width());
      for (Index i = 0; i < design_.rows(); ++i) {
        if (set.column_at(i) >= 0) level_rows_[set.column_at(i)].push_back(static_cast<int>(i));
      }
      for (const Index j : set.columns) {
        columns[j].parts = Parts({Part::Kind::kSparse, ones_.data(), level_rows_[j].data(),
                                  static_cast<int>(level_rows_[j].size())});
      }
    }
    if (!columns.empty()) design_ = Design(design_.rows(), std::move(columns));
  }
  SparseLevels(const SparseLevels&) = delete;
  SparseLevels& operator=(const SparseLevels&) = delete;

  const Design& design() const { return design_; }

 private:
  Design design_;
  std::vector<std::vector<int>> level_rows_;
  Vector ones_;
};

}  // namespace whylm
