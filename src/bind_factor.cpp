#include "bind_factor.h"

#include "core/linalg/triangle.h"
#include "core/ols/product_factor.h"

using namespace whylm;
using namespace whylm::bind;

namespace {

LevelFactor as_factor(SEXP factor) {
  if (TYPEOF(factor) != VECSXP) return {{}, as_square(factor, as_matrix(factor).rows)};
  SEXP levels = field(factor, "levels");
  const Index narrow = as_matrix(field(factor, "rest")).rows;
  return {as_levels(levels, narrow + Rf_xlength(field(levels, "columns")), narrow),
          as_square(field(factor, "rest"), narrow)};
}

Rcpp::RObject factor_to_r(const LevelFactor& factor) {
  if (factor.levels.count() == 0) return to_r(factor.rest);
  return named_list({{"levels", to_r(factor.levels)}, {"rest", to_r(factor.rest)}});
}

}  // namespace

namespace whylm::bind {

Levels as_levels(SEXP levels, Index width, Index means) {
  if (Rf_isNull(levels)) return {};
  Levels found{as_indices(field(levels, "columns"), width), as_vector(field(levels, "totals")), {}};
  const MatrixIn given = as_matrix(field(levels, "means"), found.count());
  require(length(found.totals) == found.count() && given.columns == means &&
          std::is_sorted(found.columns.begin(), found.columns.end()));
  found.means = Matrix(given.rows, means);
  std::copy_n(given.data, given.rows * means, found.means.column(0));
  return found;
}

Rcpp::RObject to_r(const Levels& levels) {
  return named_list({{"columns", to_r(levels.columns)},
                     {"totals", to_r(levels.totals)},
                     {"means", to_r(levels.means)}});
}

LeastSquaresProblem as_problem(SEXP factor, SEXP shift, bool intercept, double rows) {
  LeastSquaresProblem problem{as_factor(factor), as_vector(shift), intercept, rows};
  require(problem.factor.width() == length(problem.shift) && problem.width() >= 0);
  return problem;
}

}  // namespace whylm::bind

// Always a triangle.
// [[Rcpp::export(rng = false)]]
SEXP core_factorise(SEXP view, SEXP weights) {
  return guarded([&] {
    const Design design = as_design(view);
    return to_r(factorise(design, as_weights(weights, design.rows())).whole());
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_level_factor(SEXP view, SEXP weights) {
  return guarded([&] {
    const Design design = as_design(view);
    return factor_to_r(factorise(design, as_weights(weights, design.rows())));
  });
}

// The same from sums of products, where that is faster and safe: see factor_from_products().
// [[Rcpp::export(rng = false)]]
SEXP core_fastest_factor(SEXP view, SEXP weights) {
  return guarded([&] {
    const Design design = as_design(view);
    const double* row_weights = as_weights(weights, design.rows());
    const Matrix root = factor_from_products(design, row_weights);
    return root.columns() > 0 ? to_r(root) : factor_to_r(factorise(design, row_weights));
  });
}

// The factor from sums of products, or NULL: see well_conditioned_root().
// [[Rcpp::export(rng = false)]]
SEXP core_product_factor(SEXP view, SEXP weights, double most_ratio) {
  return guarded([&] {
    const Design design = as_design(view);
    const Matrix sums = gram(design, design.all_rows(), as_weights(weights, design.rows()));
    const Matrix root = well_conditioned_root(sums.in(), most_ratio);
    return root.columns() > 0 ? Rcpp::RObject(to_r(root)) : Rcpp::RObject();
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_whole_factor(SEXP factor) {
  return guarded([&] { return to_r(as_factor(factor).whole()); });
}

// [[Rcpp::export(rng = false)]]
SEXP core_merge_factors(SEXP first, SEXP second) {
  return guarded([&] {
    LevelFactor a = as_factor(first);
    LevelFactor b = as_factor(second);
    require(a.width() == b.width());
    if (a.levels.columns != b.levels.columns) {
      a = {{}, a.whole()};
      b = {{}, b.whole()};
    }
    a.merge(b);
    return factor_to_r(a);
  });
}
