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
  LassoPoint solve(double lambda) { return solve_among(lambda, usable_); }

  // With many features, reading them all is the main cost. So nearby lambdas are solved among the
  // likeliest, and then checked against the rest together.
  std::vector<LassoPoint> solve_together(const Vector& lambdas);
  Index batch_size() const;

 private:
  double record_pulls(const Indices& which, const double* by_column);
  double measure(const Indices& which);
  double strength(Index f) const;
  double worst_excess(const Indices& which, double lambda) const;
  Indices outsiders_above(const Indices& among, double lambda, double margin) const;
  bool admit_strongest(Indices candidates);
  LassoPoint solve_among(double lambda, const Indices& among);
  double tolerance(double lambda) const;
  double relative(double violation, double lambda) const;

  Moments& moments_;
  Features features_;
  WorkingSet working_;
  Indices usable_;  // the features that can enter
  Vector pulls_;    // the norm of each feature's gradient when last measured
  double largest_scale_ = 0;
  double lambda_max_ = 0;
  double last_lambda_ = 0;
};

}  // namespace whylm
