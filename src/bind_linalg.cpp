#include "bind.h"
#include "core/linalg/checksum.h"
#include "core/linalg/spectrum.h"
#include "core/linalg/triangle.h"

using namespace whylm;
using namespace whylm::bind;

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
