#include "bind_factor.h"
#include "core/glm/descent.h"
#include "core/glm/margin.h"
#include "core/glm/pass.h"

using namespace whylm;
using namespace whylm::bind;

namespace {

std::optional<Metric> as_metric(SEXP metric, Index width) {
  if (Rf_isNull(metric)) return std::nullopt;
  Indices kept = as_indices(field(metric, "kept"), width);
  Matrix triangle = as_square(field(metric, "triangle"), length(kept));
  Levels levels = as_levels(field(metric, "levels"), width, length(kept));
  return Metric{std::move(kept), std::move(triangle), number_field(metric, "total_weight"),
                std::move(levels)};
}

Point as_point(const Rcpp::RObject& source) {
  const auto number = [&](const char* name) { return number_field(source, name); };
  Point point{as_vector(field(source, "coefficients")),
              as_vector(field(source, "gradient")),
              number("deviance"),
              number("objective"),
              number("reach"),
              std::nullopt,
              source};
  require(point.gradient.size() == point.coefficients.size());
  point.metric = as_metric(field(source, "metric"), length(point.gradient));
  return point;
}

}  // namespace

// Like core_solve(), but with only the fields of a LevelSolution.
// [[Rcpp::export(rng = false)]]
SEXP core_solve_by_level(SEXP factor, SEXP shift, bool intercept, double rows) {
  return guarded([&] {
    const LevelSolution found = solve_by_level(as_problem(factor, shift, intercept, rows));
    return named_list({{"kept", to_r(found.metric.kept)},
                       {"triangle", to_r(found.metric.triangle)},
                       {"total_weight", to_r(found.metric.total_weight)},
                       {"levels", to_r(found.metric.levels)},
                       {"shifted_coefficients", to_r(found.coefficients)},
                       {"constant", to_r(found.constant)}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_newton_step(SEXP gradient, SEXP metric) {
  return guarded([&] {
    const Vector slopes = as_vector(gradient);
    return to_r(as_metric(metric, length(slopes)).value_or(Metric{}).newton_step(slopes));
  });
}

// `evaluate(coefficients, with_metric)` gives points like `start`. The result has the last `point`,
// or NULL if the descent failed.
// [[Rcpp::export(rng = false)]]
SEXP core_descend(SEXP evaluate, SEXP start, SEXP borrowed, SEXP options) {
  return guarded([&] {
    const Rcpp::Function point_at(evaluate);
    const auto number = [&](const char* name) { return number_field(options, name); };
    const auto flag = [&](const char* name) { return flag_field(options, name); };
    Point first = as_point(start);
    const Index width = length(first.gradient);
    const DescentResult found =
        descend([&](const Vector& at,
                    bool with_metric) { return as_point(point_at(to_r(at), with_metric)); },
                std::move(first), as_metric(borrowed, width),
                {number("unit"), number("rows"), number("tolerance"), flag("stop_if_slow"),
                 flag("is_exact"), flag("is_penalised"), flag("is_unitless"), flag("by_slope")});
    const auto* point = std::any_cast<Rcpp::RObject>(&found.point.source);
    return named_list({{"point", point != nullptr ? *point : Rcpp::RObject()},
                       {"slow", to_r(found.status == DescentStatus::kSlow)},
                       {"iterations", to_r(static_cast<double>(found.iterations))},
                       {"rank", to_r(static_cast<double>(found.rank))}});
  });
}

// `data` has y, weights and offset. The results for each row are empty unless `keep_rows`.
// [[Rcpp::export(rng = false)]]
SEXP core_likelihood(SEXP view, SEXP coefficients, SEXP data, SEXP family, bool observed,
                     bool keep_rows) {
  return guarded([&] {
    const Design design = as_design(view);
    const auto column = [&](const char* name) {
      return as_matrix(field(data, name), design.rows()).data;
    };
    require(!Rf_isNull(field(data, "y")) && !Rf_isNull(coefficients));
    const Index kept = keep_rows ? design.rows() : 0;
    const Output eta(kept);
    const Output mean(kept);
    const Output weights(kept);
    const Output residuals(kept);
    const PassTotals totals = likelihood_pass(
        design, as_matrix(coefficients, design.width()).data,
        {column("y"), column("weights"), column("offset")}, as_family(family),
        observed ? Curvature::kObserved : Curvature::kExpected,
        keep_rows
            ? WorkingRows{eta.span.data, mean.span.data, weights.span.data, residuals.span.data}
            : WorkingRows{});
    return named_list({{"deviance", to_r(totals.deviance)},
                       {"reach", to_r(totals.reach)},
                       {"faintest", to_r(totals.faintest)},
                       {"gradient", to_r(totals.gradient)},
                       {"eta", eta.object},
                       {"mean", mean.object},
                       {"weights", weights.object},
                       {"residuals", residuals.object}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_deviance_residuals(SEXP eta, SEXP y, SEXP weights, SEXP family) {
  return guarded([&] {
    const MatrixIn predictor = as_matrix(eta);
    const Index rows = predictor.rows;
    require(!Rf_isNull(y));
    const Output out(rows);
    deviance_residuals(predictor.data,
                       {as_matrix(y, rows).data, as_weights(weights, rows), nullptr},
                       as_family(family), rows, out.span.data);
    return out.object;
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_widest_margin(SEXP vectors, double negligible) {
  return guarded([&] {
    const Margin margin = widest_margin(as_matrix(vectors), negligible);
    return named_list({{"direction", to_r(margin.direction)}, {"blocking", to_r(margin.blocking)}});
  });
}
