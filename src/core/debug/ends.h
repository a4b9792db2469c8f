#pragma once

#include "core/linalg/matrix.h"

// What a sample of rows would miss of a column, from one reading of it.
namespace whylm {

struct Ends {
  // The positions of the largest and of the smallest values, in no order.
  Indices rows;
  // Of the values that are not NaN.
  double sum = 0;
  double count = 0;
};

// It takes `depth` rows at either end. Copies of the furthest value get only half of those places.
Ends column_ends(const double* values, Index rows, Index depth);

}  // namespace whylm
