#include "bind_deferred.h"

#include <R_ext/Altrep.h>

#include "bind_factor.h"

namespace whylm::bind {
namespace {

// An object's first datum is a list that the pair shares: the problem, and then the two matrices
// or NULL. Its second is its place in that list.
R_altrep_class_t deferred_class;

SEXP write_squares(SEXP shared) {
  BEGIN_RCPP
  return guarded([&] {
    SEXP given = VECTOR_ELT(shared, 0);
    const LeastSquaresProblem problem =
        as_problem(field(given, "factor"), field(given, "shift"), flag_field(given, "intercept"),
                   number_field(given, "rows"));
    const Output triangle(problem.width(), problem.width());
    const Output root(problem.width(), problem.width());
    const Index size = length(solve_least_squares(problem, triangle.span, root.span).kept);
    require(static_cast<double>(size) == number_field(given, "size"));
    SET_VECTOR_ELT(shared, 1, leading_square(triangle, size));
    SET_VECTOR_ELT(shared, 2, leading_square(root, size));
    return shared;
  });
  END_RCPP
}

SEXP written(SEXP x) { return VECTOR_ELT(R_altrep_data1(x), Rf_asInteger(R_altrep_data2(x))); }

R_xlen_t entries(SEXP x) {
  const auto size = static_cast<R_xlen_t>(number_field(VECTOR_ELT(R_altrep_data1(x), 0), "size"));
  return size * size;
}

const void* values_or_null(SEXP x) { return Rf_isNull(written(x)) ? nullptr : REAL(written(x)); }

void* values(SEXP x, Rboolean /*writable*/) {
  if (Rf_isNull(written(x))) write_squares(R_altrep_data1(x));
  return REAL(written(x));
}

}  // namespace

Rcpp::RObject leading_square(const Output& storage, Index size) {
  if (size == storage.span.rows) return storage.object;
  const Output out(size, size);
  std::copy_n(storage.span.data, size * size, out.span.data);
  return out.object;
}

std::pair<Rcpp::RObject, Rcpp::RObject> deferred_squares(SEXP factor, SEXP shift, bool intercept,
                                                         double rows, Index size) {
  const Rcpp::RObject shared = allocate(VECSXP, 3);
  SET_VECTOR_ELT(shared, 0,
                 named_list({{"factor", factor},
                             {"shift", shift},
                             {"intercept", to_r(intercept)},
                             {"rows", to_r(rows)},
                             {"size", to_r(static_cast<double>(size))}}));
  const auto square = [&](double place) {
    Rcpp::RObject matrix = R_new_altrep(deferred_class, shared, to_r(place));
    matrix.attr("dim") = Rcpp::Dimension(size, size);
    return matrix;
  };
  return {square(1), square(2)};
}

}  // namespace whylm::bind

// With no method to serialise it, R saves such a matrix in full, so files need no class of ours.
// [[Rcpp::init]]
void register_deferred_squares(DllInfo* dll) {
  using namespace whylm::bind;
  deferred_class = R_make_altreal_class("deferred_square", "whylm", dll);
  R_set_altrep_Length_method(deferred_class, entries);
  R_set_altvec_Dataptr_method(deferred_class, values);
  R_set_altvec_Dataptr_or_null_method(deferred_class, values_or_null);
}
