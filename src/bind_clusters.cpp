#include "bind.h"
#include "core/inference/cluster_rows.h"
#include "core/inference/cluster_scores.h"
#include "core/inference/cr2.h"

using namespace whylm;
using namespace whylm::bind;

namespace {

template <typename Item, typename Convert>
Rcpp::RObject list_of(const std::vector<Item>& items, Convert convert) {
  Rcpp::RObject list = allocate(VECSXP, length(items));
  for (Index i = 0; i < length(items); ++i) SET_VECTOR_ELT(list, i, convert(items[i]));
  return list;
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP core_condense_groups(SEXP view, SEXP codes, SEXP weights, bool standardise) {
  return guarded([&] {
    const Design design = as_design(view);
    return list_of(condense_groups(design, as_groups(codes, design.rows()),
                                   as_weights(weights, design.rows()), standardise),
                   [](const Matrix& rows) { return to_r(rows); });
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_cluster_scores(SEXP view, SEXP residuals, SEXP codes, SEXP weights) {
  return guarded([&] {
    const Design design = as_design(view);
    require(design.width() > 1 && !design.column(design.width() - 1).is_plain_indicator());
    const MatrixIn combinations = as_matrix(residuals, design.width());
    const Groups groups = as_groups(codes, design.rows());
    const Output out(groups.count, (design.width() - 1) * combinations.columns);
    cluster_scores(design, combinations, groups, as_weights(weights, design.rows()), out.span);
    return out.object;
  });
}

// `rows` holds each cluster's rows in turn, and `ends` the position of its last.
// [[Rcpp::export(rng = false)]]
SEXP core_cluster_modes(SEXP rows, SEXP ends, int positive) {
  return guarded([&] {
    const MatrixIn all = as_matrix(rows);
    const Indices last = as_indices(ends, all.rows);
    require(std::is_sorted(last.begin(), last.end()));
    std::vector<ClusterModes> modes(last.size());
    const double operations = static_cast<double>(all.rows) * std::pow(all.columns, 2);
    parallel_for(length(last), operations, [&](Index g) {
      const Index begin = g == 0 ? 0 : last[g - 1] + 1;
      Matrix own(last[g] + 1 - begin, all.columns);
      for (Index j = 0; j < all.columns; ++j)
        std::copy_n(&all(begin, j), own.rows(), own.column(j));
      modes[g] = cluster_modes(own.in(), positive);
    });
    return list_of(modes, [](const ClusterModes& own) {
      return named_list({{"loadings", to_r(own.loadings)},
                         {"variances", to_r(own.variances)},
                         {"residuals", to_r(own.residuals)}});
    });
  });
}

// Degrees of freedom for each run of `size` columns of `combinations`.
// [[Rcpp::export(rng = false)]]
SEXP core_wishart_df(SEXP modes, SEXP combinations, int size) {
  return guarded([&] {
    const MatrixIn loadings = as_matrix(field(modes, "loadings"));
    const MatrixIn all = as_matrix(combinations);
    Modes view{loadings, as_matrix(field(modes, "variances"), loadings.columns).data,
               as_indices(field(modes, "ends"), loadings.columns), loadings.rows - all.rows};
    for (Index& end : view.ends) ++end;
    require(view.positive >= 0 && size > 0);
    const Output out(all.columns / size);
    const double operations =
        static_cast<double>(loadings.rows * loadings.columns) * static_cast<double>(all.columns);
    parallel_for(out.span.rows, operations, [&](Index k) {
      out.span.data[k] = wishart_df(view, {all.column(k * size), all.rows, size});
    });
    return out.object;
  });
}
