#pragma once

#include <array>
#include <map>

#include "core/linalg/matrix.h"

namespace whylm {

// How finely a column is recorded: a mixture of fixed decimals, fixed significant digits and full
// precision. It turns a density into the probability of one recorded value.
class Digits {
 public:
  Digits() = default;
  // No grid is taken to be coarser than `widest`.
  Digits(const Vector& values, double widest);

  // The width of the interval that rounds to `value`, averaged over the grids that it is on. A
  // value that is `counted` in the column does not vouch for its own precision.
  double width(double value, bool counted) const;
  // Whether any of the column's values is recorded as finely as this one.
  bool has_precision_of(double value) const;
  double usual_width() const { return usual_width_; }

 private:
  // The powers of ten of a value's first and last digit.
  using Form = std::pair<int, int>;
  static Form form_of(double value);
  Vector steps(Form form) const;
  double mixed_width(const Vector& step, bool counted) const;

  double widest_ = 1;
  double usual_width_ = 1;
  int finest_ = 0;  // the power of ten of the finest fixed grid
  Vector counts_;   // of the values on each grid
  double total_ = 0;
  std::map<Form, std::array<double, 2>> known_;  // widths of the column's forms, by `counted`
};

}  // namespace whylm
