#pragma once

#include "bind.h"

namespace whylm::bind {

// A solution's triangle and root, for a problem that solve_without_triangle() has solved. To R
// they are ordinary matrices of this `size`, and both are written when either is first read.
std::pair<Rcpp::RObject, Rcpp::RObject> deferred_squares(SEXP factor, SEXP shift, bool intercept,
                                                         double rows, Index size);

// The leading entries of square storage, as a smaller square.
Rcpp::RObject leading_square(const Output& storage, Index size);

}  // namespace whylm::bind
