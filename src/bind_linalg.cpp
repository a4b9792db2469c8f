#include "bind.h"
#include "core/linalg/checksum.h"
#include "core/linalg/factor.h"
#include "core/linalg/spectrum.h"
#include "core/linalg/triangle.h"
#include "core/ols/product_factor.h"

using namespace whylm;
using namespace whylm::bind;

namespace {

Rcpp::RObject factor_to_r(const TriangularFactor& factor) {
  const Output out(factor.width(), factor.width());
  factor.copy_to(out.span);
  return out.object;
}

}  // namespace

// The largest absolute value of each double vector in a list; NaN if one is not finite.
// [[Rcpp::export(rng = false)]]
SEXP core_magnitudes(SEXP vectors) {
  return guarded([&] {
    std::vector<MatrixIn> inputs;
    for (Index k = 0; k < Rf_xlength(vectors); ++k)
      inputs.push_back(as_matrix(VECTOR_ELT(vectors, k)));
    return to_r(magnitudes(inputs));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_typical_values(SEXP view) {
  return guarded([&] { return to_r(typical_values(as_design(view))); });
}

// [[Rcpp::export(rng = false)]]
SEXP core_materialise(SEXP view) {
  return guarded([&] {
    const Design design = as_design(view);
    const Output out(design.rows(), design.width());
    materialise(design, out.span);
    return out.object;
  });
}

// A vector of coefficients gives a vector, and a matrix a matrix.
// [[Rcpp::export(rng = false)]]
SEXP core_multiply(SEXP view, SEXP coefficients) {
  return guarded([&] {
    const Design design = as_design(view);
    const MatrixIn b = as_matrix(coefficients, design.width());
    const Output out =
        Rf_isMatrix(coefficients) ? Output(design.rows(), b.columns) : Output(design.rows());
    multiply(design, b, out.span);
    return out.object;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_cross(SEXP view, SEXP values) {
  return guarded([&] {
    const Design design = as_design(view);
    return to_r(cross(design, as_matrix(values, design.rows())));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_gram(SEXP view, SEXP weights) {
  return guarded([&] {
    const Design design = as_design(view);
    return to_r(gram(design, design.all_rows(), as_weights(weights, design.rows())));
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
SEXP core_group_sums(SEXP view, SEXP codes, SEXP weights) {
  return guarded([&] {
    const Design design = as_design(view);
    const Groups groups = as_groups(codes, design.rows());
    const Output out(groups.count, design.width());
    group_sums(design, groups, as_weights(weights, design.rows()), {}, out.span);
    return out.object;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_factorise(SEXP view, SEXP weights) {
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
    return root.columns() > 0 ? Rcpp::RObject(to_r(root))
                              : factor_to_r(factorise(design, row_weights));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_merge_factors(SEXP first, SEXP second) {
  return guarded([&] {
    TriangularFactor factor(as_matrix(first));
    factor.merge(TriangularFactor(as_matrix(second, factor.width())));
    return factor_to_r(factor);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_outer_gram(SEXP matrix) {
  return guarded([&] {
    const MatrixIn a = as_matrix(matrix);
    const Output out(a.rows, a.rows);
    outer_gram(a, out.span);
    return out.object;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_row_squares(SEXP matrix) {
  return guarded([&] { return to_r(row_squares(as_matrix(matrix))); });
}

// [[Rcpp::export(rng = false)]]
SEXP core_triangle_norm(SEXP upper) {
  return guarded([&] { return to_r(triangle_norm(as_matrix(upper))); });
}

// The low 48 bits, so that R can add checksums exactly.
// [[Rcpp::export(rng = false)]]
SEXP core_row_hashes(SEXP view) {
  return guarded([&] {
    const Design design = as_design(view);
    const Output hashes(design.all_rows().count);
    row_hashes(design, hashes.span.data);
    return hashes.object;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_checksum(SEXP view) {
  return guarded([&] {
    const Checksum found = checksum(as_design(view));
    return named_list({{"total", to_r(static_cast<double>(found.total & 0xFFFFFFFFFFFFU))},
                       {"magnitudes", to_r(found.magnitudes)}});
  });
}
