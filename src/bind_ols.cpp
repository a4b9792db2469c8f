#include "bind_deferred.h"
#include "bind_factor.h"
#include "core/ols/refine.h"

using namespace whylm;
using namespace whylm::bind;

namespace {

// In R, compensated numbers are a matrix with the high parts in its first column.
CompensatedVector as_compensated(SEXP values, Index size) {
  const MatrixIn parts = as_matrix(values, size);
  require(parts.columns == 2);
  CompensatedVector result(size);
  for (Index i = 0; i < size; ++i) result[i] = {parts(i, 0), parts(i, 1)};
  return result;
}

Rcpp::RObject compensated_to_r(const CompensatedVector& values) {
  const Output out(length(values), 2);
  for (Index i = 0; i < length(values); ++i) {
    out.span(i, 0) = values[i].high;
    out.span(i, 1) = values[i].low;
  }
  return out.object;
}

Rcpp::RObject solution_to_r(const LeastSquaresSolution& solution, const Rcpp::RObject& triangle,
                            const Rcpp::RObject& root) {
  return named_list({{"kept", to_r(solution.kept)},
                     {"triangle", triangle},
                     {"root", root},
                     {"effects", to_r(solution.effects)},
                     {"shifted_coefficients", to_r(solution.shifted_coefficients)},
                     {"coefficients", to_r(solution.coefficients)},
                     {"constant", to_r(solution.constant)},
                     {"null_space", to_r(solution.null_space)},
                     {"means", to_r(solution.means)},
                     {"spreads", to_r(solution.spreads)},
                     {"total_weight", to_r(solution.total_weight)},
                     {"sse", to_r(solution.residual_squares)},
                     {"exact", to_r(solution.exact)},
                     {"column_norms", to_r(solution.column_norms)},
                     {"conditioning", to_r(solution.conditioning)},
                     {"amplification", to_r(solution.amplification)}});
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP core_solve(SEXP factor, SEXP shift, bool intercept, double rows) {
  return guarded([&] {
    const LeastSquaresProblem problem = as_problem(factor, shift, intercept, rows);
    if (const auto solution = solve_without_triangle(problem)) {
      const auto [triangle, root] =
          deferred_squares(factor, shift, intercept, rows, length(solution->kept));
      return solution_to_r(*solution, triangle, root);
    }
    const Output triangle(problem.width(), problem.width());
    const Output root(problem.width(), problem.width());
    const LeastSquaresSolution solution = solve_least_squares(problem, triangle.span, root.span);
    const Index size = length(solution.kept);
    return solution_to_r(solution, leading_square(triangle, size), leading_square(root, size));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_residual_gradient(SEXP view, SEXP weights, SEXP coefficients) {
  return guarded([&] {
    const Design design = as_design(view);
    return compensated_to_r(residual_gradient(design, as_weights(weights, design.rows()),
                                              as_compensated(coefficients, design.width() - 1),
                                              nullptr));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_compensated_residuals(SEXP view, SEXP coefficients) {
  return guarded([&] {
    const Design design = as_design(view);
    const Output out(design.rows());
    residual_gradient(design, nullptr, as_compensated(coefficients, design.width() - 1),
                      out.span.data);
    return out.object;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_add_compensated(SEXP first, SEXP second) {
  return guarded([&] {
    CompensatedVector total = as_compensated(first, Rf_nrows(first));
    add_compensated(total, as_compensated(second, length(total)));
    return compensated_to_r(total);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_refine(SEXP triangle, SEXP shift, SEXP coefficients, SEXP gradient) {
  return guarded([&] {
    const Index size = Rf_xlength(shift) - 1;
    const Refinement step =
        refine(as_matrix(triangle, size), as_vector(shift), as_compensated(coefficients, size),
               as_compensated(gradient, size + 1));
    return named_list({{"coefficients", compensated_to_r(step.coefficients)},
                       {"shifted_intercept", to_r(step.shifted_intercept)},
                       {"sse", to_r(step.residual_squares)}});
  });
}
