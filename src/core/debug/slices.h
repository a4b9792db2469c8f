#pragma once

#include <cstdint>

#include "core/linalg/matrix.h"

// Searches for the rule of up to three conditions whose rows' scores sum furthest from zero.
// The search is a fixed function of the scores, so running it on bootstrap scores too gives the
// null distribution of its result, however greedy it is.
namespace whylm {

constexpr int kMostBins = 32;

// Each row falls in one bin of each variable. Bin 0 holds missing values.
struct BinnedVariables {
  Index rows;
  Index count;
  std::vector<std::uint8_t> bins;  // row-major
  std::vector<int> sizes;          // bins in use, after bin 0
  std::vector<bool> ordered;
};

struct Condition {
  enum class Test : std::uint8_t { kAtMost, kAbove, kIs, kIsNot };
  Index variable;
  Test test;
  int bin;

  bool holds(int value) const;
};

// For a slice with indicator g and u = g - Q Q'g, the variance of g's score is the larger of
// sum(u^2 variances) and what equal variances would give. The first is right under unequal
// variances; the second covers a skewed slice that happens to lack its long tail.
struct ScoreModel {
  MatrixIn basis;  // Q, transposed: one column per row
  MatrixIn meat;   // the covariance of the fitted effects
  const double* variances;
  const double* weights;
  bool in_sample;  // otherwise the fit's error adds to the variance, and takes none away
};

struct SearchLimits {
  Index fewest_rows;
  Index most_rows;
  Index most_conditions;
  bool one_sided;
};

struct Slice {
  std::vector<Condition> conditions;
  double z = 0;
  double merit = -kInfinity;  // |z|, less a charge for each further condition
};

// The best slice for each column of scores.
std::vector<Slice> search_slices(const BinnedVariables& variables, const ScoreModel& model,
                                 const SearchLimits& limits, MatrixIn scores);

}  // namespace whylm
