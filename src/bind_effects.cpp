#include "bind.h"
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
