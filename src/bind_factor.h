#pragma once

#include "bind.h"
#include "core/ols/solve.h"

// In R a factor is a triangle, or a list of the `levels` and the `rest`: see LevelFactor.
namespace whylm::bind {

// NULL has no levels. The others have `means` columns of means.
Levels as_levels(SEXP levels, Index width, Index means);
Rcpp::RObject to_r(const Levels& levels);
LeastSquaresProblem as_problem(SEXP factor, SEXP shift, bool intercept, double rows);

}  // namespace whylm::bind
