#pragma once

#include "core/linalg/design.h"

namespace whylm {

// A feature's score is l'b, where b holds the coefficients that the feature touches, and the
// contrast l is a linear function of the row: l[slot] += multiplier * column, over its entries.
struct Feature {
  struct Entry {
    Index slot;
    Index column;
    double multiplier;
  };
  std::vector<Entry> entries;
  MatrixIn coefficients;
  MatrixIn covariance;  // of b; null when there is none
  MatrixIn blind;       // a score has no standard error unless l is orthogonal to these columns
  MatrixIn scale;       // a typical size for each entry of l, to judge that against
};

// One column of each output per feature. `missing` marks an undefined standard error.
void score_features(const Design& design, const std::vector<Feature>& features, double missing,
                    MatrixOut scores, MatrixOut std_errors);

}  // namespace whylm
