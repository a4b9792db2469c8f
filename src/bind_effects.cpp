#include "bind.h"
#include "core/effects/cone.h"
#include "core/effects/jumps.h"
#include "core/effects/pieces.h"

using namespace whylm;
using namespace whylm::bind;

// [[Rcpp::export(rng = false)]]
SEXP core_interpolate(SEXP x, SEXP knots, SEXP table) {
  return guarded([&] {
    const MatrixIn values = as_matrix(x);
    const Vector places = as_vector(knots);
    require(!places.empty());
    const MatrixIn heights = as_matrix(table, length(places) + 1);
    const Output out(values.rows, heights.columns);
    interpolate(values.data, places, heights, out.span);
    return out.object;
  });
}

// A row for each jump: its first and last bin, and its height. See with_jumps() in
// R/solve-effect_jumps.R.
// [[Rcpp::export(rng = false)]]
SEXP core_find_jumps(SEXP x, SEXP starts, SEXP misses, SEXP shapes, double price, int most) {
  return guarded([&] {
    const Vector bins = as_vector(starts);
    const Vector residuals = as_vector(field(misses, "residuals"));
    const double* values = as_matrix(x, length(residuals)).data;
    const double* weights = as_matrix(field(misses, "weights"), length(residuals)).data;
    const KnownShapes known{as_matrix(field(shapes, "columns"), length(bins)),
                            as_vector(field(shapes, "slopes")),
                            as_vector(field(shapes, "penalties"))};
    require(!bins.empty() && values != nullptr && weights != nullptr &&
            length(known.slopes) == known.columns.columns &&
            length(known.penalties) == known.columns.columns);
    const std::vector<Jump> jumps = find_jumps(bin_misses(values, bins, weights, residuals), known,
                                               number_field(misses, "noise"), price, most);
    const Output out(length(jumps), 3);
    for (Index k = 0; k < length(jumps); ++k) {
      out.span(k, 0) = static_cast<double>(jumps[k].begin + 1);
      out.span(k, 1) = static_cast<double>(jumps[k].end);
      out.span(k, 2) = jumps[k].height;
    }
    return out.object;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_cone_multipliers(SEXP gram, SEXP slacks, double tolerance) {
  return guarded([&] {
    const Vector own = as_vector(slacks);
    return to_r(cone_multipliers(as_square(gram, length(own)).in(), own, tolerance));
  });
}
