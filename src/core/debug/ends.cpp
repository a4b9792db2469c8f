#include "core/debug/ends.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace whylm {
namespace {

// The largest values offered so far.
class Largest {
 public:
  explicit Largest(Index depth) : depth_(depth) {}

  // What a value must exceed to be taken.
  double floor() const { return floor_; }

  void offer(double value, Index row) {
    if (!(value > floor_)) return;
    if (value > top_) {
      top_ = value;
      copies_ = 0;
    }
    // A code for "unknown" must leave room for the column's true end.
    if (value == top_ && ++copies_ > (depth_ + 1) / 2) return;
    heap_.emplace_back(value, -row);
    std::push_heap(heap_.begin(), heap_.end(), std::greater<>());
    if (length(heap_) <= depth_) return;
    std::pop_heap(heap_.begin(), heap_.end(), std::greater<>());
    heap_.pop_back();
    floor_ = heap_.front().first;
  }

  void add_rows_to(Indices& rows) const {
    for (const auto& entry : heap_) rows.push_back(-entry.second);
  }

 private:
  Index depth_;
  double floor_ = -kInfinity;
  double top_ = -kInfinity;
  Index copies_ = 0;
  std::vector<std::pair<double, Index>> heap_;
};

}  // namespace

Ends column_ends(const double* values, Index rows, Index depth) {
  Largest high(depth);
  Largest low(depth);
  Ends found;
  Index gaps = 0;
  for (Index i = 0; i < rows;) {
    // Nearly all values lie between the ends so far, and this loop keeps their sum in a register.
    const double top = high.floor();
    const double bottom = -low.floor();
    double sum = 0;
    for (; i < rows && values[i] <= top && values[i] >= bottom; ++i) sum += values[i];
    found.sum += sum;
    if (i == rows) break;
    if (std::isnan(values[i])) {
      ++gaps;
    } else {
      found.sum += values[i];
      high.offer(values[i], i);
      low.offer(-values[i], i);
    }
    ++i;
  }
  found.count = static_cast<double>(rows - gaps);
  high.add_rows_to(found.rows);
  low.add_rows_to(found.rows);
  return found;
}

}  // namespace whylm
