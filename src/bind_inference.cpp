#include "bind.h"
#include "core/inference/distributions.h"
#include "core/inference/residual_moments.h"
#include "core/inference/sandwich.h"

using namespace whylm;
using namespace whylm::bind;

namespace {

// Applies f(value, position) to each value, with R's NA for an undefined result.
template <typename Function>
Rcpp::RObject map_values(const Rcpp::NumericVector& values, Function f) {
  const Output out(values.size());
  for (Index i = 0; i < values.size(); ++i) {
    const double result = f(values[i], i);
    out.span.data[i] = std::isnan(result) ? NA_REAL : result;
  }
  return out.object;
}

double recycled(const Rcpp::NumericVector& values, Index i) {
  require(values.size() > 0);
  return values[i % values.size()];
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP core_t_p_value(const Rcpp::NumericVector& statistic, const Rcpp::NumericVector& df) {
  return map_values(statistic,
                    [&](double t, Index i) { return t_two_sided_p(t, recycled(df, i)); });
}

// [[Rcpp::export(rng = false)]]
SEXP core_t_critical(double level, const Rcpp::NumericVector& df) {
  return map_values(df, [=](double own, Index) { return t_critical_value(level, own); });
}

// [[Rcpp::export(rng = false)]]
SEXP core_f_p_value(const Rcpp::NumericVector& statistic, const Rcpp::NumericVector& df1,
                    const Rcpp::NumericVector& df2) {
  return map_values(statistic, [&](double f, Index i) {
    return f_upper_p(f, recycled(df1, i), recycled(df2, i));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_chi_squared_p_value(const Rcpp::NumericVector& statistic, const Rcpp::NumericVector& df) {
  return map_values(statistic,
                    [&](double x, Index i) { return chi_squared_upper_p(x, recycled(df, i)); });
}

// [[Rcpp::export(rng = false)]]
SEXP core_residual_moments(SEXP residuals) {
  return guarded([&] {
    const MatrixIn e = as_matrix(residuals);
    const ResidualMoments shape = describe_residuals(e.data, e.rows);
    return named_list({{"skew", to_r(shape.skew)},
                       {"kurtosis", to_r(shape.kurtosis)},
                       {"durbin_watson", to_r(shape.durbin_watson)},
                       {"jarque_bera", to_r(shape.jarque_bera)},
                       {"omnibus", to_r(shape.omnibus)}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_whiten(SEXP view, SEXP triangle) {
  return guarded([&] {
    const Design design = as_design(view);
    const Output out(design.rows(), design.width());
    whiten_rows(design, Triangle(as_matrix(triangle, design.width())), out.span);
    return out.object;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_row_variances(SEXP view, SEXP triangle, SEXP meat) {
  return guarded([&] {
    const Design design = as_design(view);
    const Output out(design.rows());
    row_variances(design, Triangle(as_matrix(triangle, design.width())),
                  as_matrix(meat, design.width()), out.span.data);
    return out.object;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_independent_meat(SEXP view, SEXP triangle, SEXP residuals, SEXP weights, int power) {
  return guarded([&] {
    const Design design = as_design(view);
    const Meat meat = independent_meat(design, Triangle(as_matrix(triangle, design.width())),
                                       as_matrix(residuals, design.rows()).data,
                                       as_weights(weights, design.rows()), power);
    return named_list({{"meat", to_r(meat.sum)}, {"exact_rows", to_r(meat.exact_rows)}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_cluster_meat(SEXP totals, SEXP triangle) {
  return guarded([&] {
    const Design design = as_design(totals);
    return to_r(cluster_meat(design, Triangle(as_matrix(triangle, design.width()))));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_serial_meat(SEXP view, SEXP triangle, SEXP scores, int lag) {
  return guarded([&] {
    const Design design = as_design(view);
    return to_r(serial_meat(design, Triangle(as_matrix(triangle, design.width())),
                            as_matrix(scores, design.rows()).data, lag));
  });
}

// [[Rcpp::export(rng = false)]]
double core_leverage_one() { return kLeverageOne; }
