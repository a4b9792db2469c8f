#pragma once

#include "core/lasso/working_set.h"

namespace whylm {

struct LassoPoint {
  double lambda;
  SparseCoefficients coefficients;
  Indices selected;   // penalised features
  double optimality;  // the worst violation over all features, as a share of lambda
  double explained;   // the share of the response's mean square
};

// Solves the whole problem at any lambda, starting from the last solution. Screening picks the
// features to work on, and a check of every feature against the data ends each solve.
class LassoSolver {
 public:
  LassoSolver(Moments& moments, const Penalty& penalty);

  // The smallest lambda that selects nothing; zero if no lambda selects anything.
  double lambda_max() const { return lambda_max_; }
  LassoPoint solve(double lambda);

 private:
  void measure(const Indices& which, const Indices& columns);
  Indices outsiders_above(const Indices& among, double lambda, double margin) const;
  bool admit_strongest(Indices candidates);
  double settle(double lambda, const Indices& promising);
  double tolerance(double lambda) const;

  Moments& moments_;
  Features features_;
  WorkingSet working_;
  Indices usable_;  // the features that can enter, and all their columns
  Indices usable_columns_;
  Vector pulls_;  // the norm of each feature's gradient when last measured
  double worst_member_ = 0;
  double largest_scale_ = 0;
  double lambda_max_ = 0;
  double last_lambda_ = 0;
};

}  // namespace whylm
