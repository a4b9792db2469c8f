#include "bind.h"
#include "core/mixed/profile.h"

using namespace whylm;
using namespace whylm::bind;

namespace {

Indices as_counts(SEXP values) {
  Indices counts = as_indices(values, std::numeric_limits<int>::max());
  for (Index& count : counts) ++count;
  return counts;
}

// See mixed_layout() in R/solve-mixed.R.
MixedLayout as_layout(SEXP layout) {
  Indices levels = as_counts(field(layout, "levels"));
  Indices widths = as_counts(field(layout, "widths"));
  const auto sparse = static_cast<Index>(number_field(layout, "sparse"));
  const auto tail = static_cast<Index>(number_field(layout, "tail"));
  require(levels.size() == widths.size() && sparse >= 1 && sparse <= length(levels) && tail >= 2);
  return {std::move(levels), std::move(widths), sparse, tail};
}

std::vector<Grouping> as_groupings(SEXP groupings, const MixedLayout& layout, Index rows) {
  require(TYPEOF(groupings) == VECSXP && Rf_xlength(groupings) == layout.factors());
  std::vector<Grouping> found;
  for (Index k = 0; k < layout.factors(); ++k) {
    SEXP codes = field(VECTOR_ELT(groupings, k), "codes");
    const MatrixIn columns = as_matrix(field(VECTOR_ELT(groupings, k), "columns"), rows);
    require(TYPEOF(codes) == INTSXP && Rf_xlength(codes) == rows &&
            columns.columns == layout.widths[k]);
    const int* values = INTEGER_RO(codes);
    require(std::all_of(values, values + rows, [&](int code) { return code <= layout.levels[k]; }));
    found.push_back({values, columns});
  }
  return found;
}

MixedProblem as_problem(SEXP problem) {
  const MixedLayout layout = as_layout(field(problem, "layout"));
  SEXP sums = field(problem, "sums");
  Indices links = as_indices(field(sums, "links"), layout.starts.back());
  Indices ends = as_indices(field(sums, "ends"), length(links) + 1);
  require(length(ends) == layout.first_nodes.back() + 1 &&
          std::is_sorted(ends.begin(), ends.end()));
  MixedProblem found{{layout,
                      {layout, std::move(ends), std::move(links)},
                      as_vector(field(sums, "values")),
                      as_square(field(sums, "dense"), layout.dense_size())},
                     {},
                     number_field(problem, "rows"),
                     flag_field(problem, "restricted")};
  require(length(found.sums.values) == found.sums.pattern.offsets.back());
  const MatrixIn entries = as_matrix(field(problem, "entries"), 4);
  for (Index j = 0; j < entries.columns; ++j) {
    const auto at = [&](Index i) { return static_cast<Index>(entries(i, j)) - 1; };
    require(at(0) >= 0 && at(0) < layout.factors() && at(2) >= 0 && at(2) <= at(1) &&
            at(1) < layout.widths[at(0)]);
    found.entries.push_back({at(0), at(1), at(2), entries(3, j)});
  }
  return found;
}

Scales scales_at(const MixedProblem& problem, SEXP parameters) {
  require(Rf_xlength(parameters) == length(problem.entries));
  return problem.scales(as_vector(parameters));
}

Rcpp::RObject list_of(const std::vector<Matrix>& matrices) {
  Rcpp::RObject list = allocate(VECSXP, length(matrices));
  for (Index k = 0; k < length(matrices); ++k) SET_VECTOR_ELT(list, k, to_r(matrices[k]));
  return list;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP core_mixed_sums(SEXP layout, SEXP groupings, SEXP view, SEXP triangle, SEXP weights) {
  return guarded([&] {
    const MixedLayout own = as_layout(layout);
    const Design tail = as_design(view);
    require(tail.width() == own.tail);
    const std::vector<Grouping> groups = as_groupings(groupings, own, tail.rows());
    for (const Grouping& group : groups) {
      require(
          std::all_of(group.codes, group.codes + tail.rows(), [](int code) { return code > 0; }));
    }
    const MixedSums sums =
        mixed_sums(own, groups, tail, Triangle(as_square(triangle, own.tail).in()),
                   as_weights(weights, tail.rows()));
    return named_list({{"ends", to_r(sums.pattern.ends)},
                       {"links", to_r(sums.pattern.links)},
                       {"values", to_r(sums.values)},
                       {"dense", to_r(sums.dense)}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_mixed_maximum(SEXP problem) {
  return guarded([&] {
    const MixedEstimate found = maximise_profile(as_problem(problem));
    return named_list({{"parameters", to_r(found.parameters)},
                       {"deviance", to_r(found.deviance)},
                       {"information", to_r(found.information)},
                       {"slopes", list_of(found.slopes)}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_mixed_effects(SEXP problem, SEXP parameters) {
  return guarded([&] {
    const MixedProblem own = as_problem(problem);
    const Scales scales = scales_at(own, parameters);
    const MixedFactor factor(own.sums, scales);
    return named_list({{"effects", to_r(factor.effects())},
                       {"triangle", to_r(factor.tail_triangle())},
                       {"scales", list_of(scales)}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_mixed_variances(SEXP problem, SEXP parameters, SEXP groupings, SEXP fixed) {
  return guarded([&] {
    const MixedProblem own = as_problem(problem);
    const MatrixIn columns = as_matrix(fixed);
    require(columns.columns + 1 == own.sums.layout.tail);
    return to_r(
        MixedFactor(own.sums, scales_at(own, parameters))
            .row_variances(as_groupings(groupings, own.sums.layout, columns.rows), columns));
  });
}
