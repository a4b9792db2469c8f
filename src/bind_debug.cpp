#include <numeric>

#include "bind.h"
#include "core/debug/added_terms.h"
#include "core/debug/deletion.h"
#include "core/debug/ends.h"
#include "core/debug/held_out.h"
#include "core/debug/neighbours.h"
#include "core/debug/scores.h"
#include "core/debug/slices.h"
#include "core/debug/splines.h"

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

BinnedVariables as_binned(SEXP columns, Index rows) {
  const Index count = Rf_xlength(columns);
  BinnedVariables variables{rows, count, std::vector<std::uint8_t>(rows * count), {}, {}};
  for (Index v = 0; v < count; ++v) {
    SEXP column = VECTOR_ELT(columns, v);
    SEXP bins = field(column, "bins");
    const int size = Rf_asInteger(field(column, "size"));
    require(TYPEOF(bins) == INTSXP && Rf_xlength(bins) == rows && size > 0 && size < kMostBins);
    const int* codes = INTEGER_RO(bins);
    for (Index i = 0; i < rows; ++i) {
      require(codes[i] >= 0 && codes[i] <= size);
      variables.bins[i * count + v] = static_cast<std::uint8_t>(codes[i]);
    }
    variables.sizes.push_back(size);
    variables.ordered.push_back(Rf_asLogical(field(column, "ordered")) == TRUE);
  }
  return variables;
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

// [[Rcpp::export(rng = false)]]
SEXP core_deletion_changes(SEXP view, SEXP triangle, SEXP residuals, SEXP weights, SEXP targets) {
  return guarded([&] {
    const Design design = as_design(view);
    const MatrixIn wanted = as_matrix(targets, design.width());
    const Output out(design.rows(), wanted.columns);
    deletion_changes(design, Triangle(as_matrix(triangle, design.width())),
                     as_matrix(residuals, design.rows()).data, as_weights(weights, design.rows()),
                     wanted, NA_REAL, out.span);
    return out.object;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_held_out_errors(SEXP view, SEXP triangle, SEXP residuals, SEXP weights, SEXP folds,
                          bool rolling) {
  return guarded([&] {
    const Design design = as_design(view);
    const Output out(design.rows());
    const Triangle factor(as_matrix(triangle, design.width()));
    held_out_errors({design, factor, as_matrix(residuals, design.rows()).data,
                     as_weights(weights, design.rows())},
                    as_groups(folds, design.rows()), rolling, NA_REAL, out.span.data);
    return out.object;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_largest_values(SEXP values, int column, double sign, int count) {
  return guarded([&] {
    const MatrixIn all = as_matrix(values);
    require(column >= 1 && column <= all.columns);
    return to_r(largest_values({all.column(column - 1), all.rows, 1}, sign, count));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_column_ends(SEXP values, int depth) {
  return guarded([&] {
    const MatrixIn column = as_matrix(values);
    require(depth >= 1);
    const Ends found = column_ends(column.data, column.rows, depth);
    return named_list({{"rows", to_r(found.rows)}, {"sums", to_r(Vector{found.sum, found.count})}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_greedy_deletion(SEXP rows, SEXP residuals, SEXP target, double needed, int most) {
  return guarded([&] {
    const MatrixIn candidates = as_matrix(rows, Rf_xlength(target));
    require(candidates.columns == Rf_xlength(residuals));
    return to_r(greedy_deletion(candidates, as_vector(residuals), as_vector(target), needed, most));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_jackknife_quantiles(SEXP shifts, SEXP sizes, SEXP targets, int rank) {
  return guarded([&] {
    const MatrixIn moves = as_matrix(shifts, Rf_xlength(sizes));
    const MatrixIn wanted = as_matrix(targets);
    require(rank >= 1 && rank <= moves.rows && wanted.columns == moves.columns);
    const Output out(wanted.rows, 2);
    jackknife_quantiles(moves, as_matrix(sizes).data, wanted, rank - 1, out.span);
    return out.object;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_nearest_rows(SEXP view, SEXP scales, SEXP targets, int count) {
  return guarded([&] {
    const Design design = as_design(view);
    require(count >= 1 && count <= design.rows() && Rf_xlength(scales) == design.width());
    return to_r(nearest_rows(design, as_vector(scales), as_matrix(targets, design.width()), count));
  });
}

// Gives each column's merit, and the first column's z and conditions (variable, test, bin).
// [[Rcpp::export(rng = false)]]
SEXP core_search_slices(SEXP columns, SEXP model, SEXP limits, SEXP scores) {
  return guarded([&] {
    const MatrixIn values = as_matrix(scores);
    const MatrixIn basis = as_matrix(field(model, "basis"));
    require(basis.columns == values.rows && values.columns > 0);
    const auto limit = [&](const char* name) { return Rf_asInteger(field(limits, name)); };
    const std::vector<Slice> found =
        search_slices(as_binned(columns, values.rows),
                      {basis, as_matrix(field(model, "meat"), basis.rows),
                       as_weights(field(model, "variances"), values.rows),
                       as_weights(field(model, "weights"), values.rows),
                       Rf_asLogical(field(model, "in_sample")) == TRUE},
                      {limit("fewest_rows"), limit("most_rows"), limit("most_conditions"),
                       limit("one_sided") != 0},
                      values);
    Vector merits;
    for (const Slice& slice : found) merits.push_back(slice.merit);
    const Slice& first = found.front();
    Matrix conditions(length(first.conditions), 3);
    for (Index k = 0; k < conditions.rows(); ++k) {
      conditions(k, 0) = static_cast<double>(first.conditions[k].variable + 1);
      conditions(k, 1) = static_cast<double>(first.conditions[k].test) + 1;
      conditions(k, 2) = first.conditions[k].bin;
    }
    return named_list(
        {{"merits", to_r(merits)}, {"z", to_r(first.z)}, {"conditions", to_r(conditions)}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_natural_splines(SEXP values, SEXP knots) {
  return guarded([&] {
    const MatrixIn x = as_matrix(values);
    require(Rf_xlength(knots) >= 3);
    const Output out(x.rows, Rf_xlength(knots) - 1);
    natural_splines(x.data, as_vector(knots), out.span);
    return out.object;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_term_gains(SEXP fit, SEXP view, SEXP widths) {
  return guarded([&] {
    const Design design = as_design(field(fit, "view"));
    const Design terms = as_design(view);
    const Vector counts = as_vector(widths);
    const MatrixIn triangle = as_matrix(field(fit, "triangle"), design.width());
    const auto is_count = [](double count) { return count >= 1; };
    const auto add_count = [](Index sum, double count) { return sum + static_cast<Index>(count); };
    require(terms.rows() == design.rows() && triangle.columns == design.width() &&
            !counts.empty() && std::all_of(counts.begin(), counts.end(), is_count) &&
            std::accumulate(counts.begin(), counts.end(), Index{0}, add_count) == terms.width());
    const TermGains gains = term_gains(
        {design, triangle, as_weights(field(fit, "weights"), design.rows()),
         as_matrix(field(fit, "residuals"), design.rows()).data, Rf_asReal(field(fit, "ridge"))},
        terms, counts);
    return named_list({{"squares", to_r(gains.squares)}, {"ranks", to_r(gains.ranks)}});
  });
}
