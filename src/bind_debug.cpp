#include "bind.h"
#include "core/debug/scores.h"

using namespace whylm;
using namespace whylm::bind;

namespace {

Feature as_feature(SEXP plan, Index design_width) {
  Feature feature;
  feature.coefficients = as_matrix(field(plan, "coefficients"));
  const Index width = feature.coefficients.rows;
  feature.covariance = as_matrix(field(plan, "covariance"), width);
  feature.blind = as_matrix(field(plan, "blind"), width);
  feature.scale = as_matrix(field(plan, "scale"), width);
  const Indices slots = as_indices(field(plan, "slot"), width);
  const Indices columns = as_indices(field(plan, "source"), design_width);
  const MatrixIn multipliers = as_matrix(field(plan, "multiplier"), length(slots));
  for (Index k = 0; k < length(slots); ++k) {
    feature.entries.push_back({slots[k], columns.at(k), multipliers.data[k]});
  }
  return feature;
}

}  // namespace

// Takes the dimnames, because setting them in R would copy both results.
// [[Rcpp::export(rng = false)]]
SEXP core_score_features(SEXP view, SEXP plans, SEXP dimnames) {
  return guarded([&] {
    const Design design = as_design(view);
    std::vector<Feature> features;
    for (Index f = 0; f < Rf_xlength(plans); ++f) {
      features.push_back(as_feature(VECTOR_ELT(plans, f), design.width()));
    }
    const Output scores(design.rows(), length(features));
    const Output std_errors(design.rows(), length(features));
    score_features(design, features, NA_REAL, scores.span, std_errors.span);
    Rf_setAttrib(scores.object, R_DimNamesSymbol, dimnames);
    Rf_setAttrib(std_errors.object, R_DimNamesSymbol, dimnames);
    return named_list({{"scores", scores.object}, {"std_errors", std_errors.object}});
  });
}
