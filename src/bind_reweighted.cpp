#include "bind.h"
#include "core/effects/ridge.h"

using namespace whylm;
using namespace whylm::bind;

namespace {

// See new_reweighting() in R/solve-reweighted.R.
Reweighting as_reweighting(SEXP rows, Index count) {
  const auto column = [&](const char* name) { return as_matrix(field(rows, name), count).data; };
  const Vector limits = as_vector(field(rows, "limits"));
  const Indices rule =
      as_indices(field(rows, "rule"), static_cast<Index>(Downweighting::kWildOnly) + 1);
  require(column("y") != nullptr && length(limits) == 2 && length(rule) == 1);
  SEXP family = field(rows, "family");
  const auto from_r = [family, count](const Vector& eta) {
    const Rcpp::RObject found = Rcpp::Function(family)(to_r(eta));
    const auto part = [&](const char* name) {
      require(Rf_xlength(field(found, name)) == count);
      return as_vector(field(found, name));
    };
    return Scoring{part("weights"), part("residuals"), part("deviances")};
  };
  return {Rf_isFunction(family) ? from_r : compiled_family(as_family(family), column("y")),
          {column("y"), column("weights"), column("offset")},
          column("included"),
          static_cast<Downweighting>(rule[0]),
          limits[0],
          limits[1],
          Rf_asReal(field(rows, "least_spread"))};
}

Vector as_eta(SEXP eta, const Design& design) {
  require(Rf_xlength(eta) == design.rows());
  return as_vector(eta);
}

ProductSums sums_of(const Design& design, const WorkingProblem& problem, SEXP rows) {
  SEXP groups = field(rows, "groups");
  if (Rf_isNull(groups)) return product_sums(design, problem);
  return product_sums(design, problem, as_groups(groups, design.rows()),
                      number_field(rows, "shared"));
}

// See effect_priors() in R/solve-effects.R.
EffectPriors as_priors(SEXP priors, Index width) {
  const Index effects = Rf_xlength(field(priors, "variances"));
  EffectPriors found{
      as_vector(field(priors, "shares")),    as_indices(field(priors, "owners"), effects),
      as_vector(field(priors, "variances")), as_indices(field(priors, "kinds"), effects),
      as_vector(field(priors, "promises")),  as_vector(field(priors, "pooling")),
      number_field(priors, "noise"),         number_field(priors, "unit"),
      flag_field(priors, "is_noise_known")};
  require(length(found.shares) + 1 == width && length(found.owners) + 1 == width &&
          length(found.kinds) == effects && length(found.promises) == effects &&
          length(found.pooling) == effects);
  return found;
}

Rcpp::RObject to_r(const SettledEffects& fit, const EffectPriors& priors) {
  return named_list({{"triangle", bind::to_r(fit.ridge.triangle)},
                     {"slopes", bind::to_r(fit.ridge.slopes)},
                     {"df", bind::to_r(fit.df)},
                     {"spreads", bind::to_r(fit.spreads)},
                     {"weight", bind::to_r(fit.weight)},
                     {"variances", bind::to_r(priors.variances)},
                     {"noise", bind::to_r(priors.noise)}});
}

}  // namespace

// [[Rcpp::export(rng = false)]]
SEXP core_reweighted(SEXP view, SEXP rows, SEXP eta, int steps, double ridge) {
  return guarded([&] {
    const Design design = as_design(view);
    Ridge last;
    const Reweighted found = reweight(design, as_reweighting(rows, design.rows()),
                                      as_eta(eta, design), steps, [&](const WorkingProblem& next) {
                                        last =
                                            solve_slight_ridge(product_sums(design, next), ridge);
                                        return last.slopes;
                                      });
    return named_list({{"triangle", to_r(last.triangle)},
                       {"slopes", to_r(last.slopes)},
                       {"eta", to_r(found.eta)},
                       {"z", to_r(found.problem.response)},
                       {"w", to_r(found.problem.weights)}});
  });
}

// The same, with penalties that are updated this many times at each step.
// [[Rcpp::export(rng = false)]]
SEXP core_fit_effects(SEXP view, SEXP rows, SEXP eta, int steps, SEXP priors, int updates) {
  return guarded([&] {
    const Design design = as_design(view);
    EffectPriors own = as_priors(priors, design.width());
    SettledEffects last;
    const Reweighted found =
        reweight(design, as_reweighting(rows, design.rows()), as_eta(eta, design), steps,
                 [&](const WorkingProblem& next) {
                   last = settle_variances(sums_of(design, next, rows), own, updates);
                   return last.ridge.slopes;
                 });
    return named_list({{"settled", to_r(last, own)},
                       {"eta", to_r(found.eta)},
                       {"z", to_r(found.problem.response)},
                       {"w", to_r(found.problem.weights)}});
  });
}

// The two halves of one such step, for rows that come in stretches.
// [[Rcpp::export(rng = false)]]
SEXP core_effect_sums(SEXP view, SEXP rows, SEXP eta) {
  return guarded([&] {
    const Design design = as_design(view);
    const WorkingProblem problem = working_problem(as_reweighting(rows, design.rows()),
                                                   as_eta(eta, design), design.width(), 1);
    const ProductSums sums = sums_of(design, problem, rows);
    return named_list({{"gram", to_r(sums.gram)},
                       {"totals", to_r(sums.totals)},
                       {"squares", to_r(sums.squares)},
                       {"weight", to_r(sums.weight)},
                       {"count", to_r(sums.count)}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_settle_variances(SEXP sums, SEXP priors, int updates) {
  return guarded([&] {
    const Vector totals = as_vector(field(sums, "totals"));
    const ProductSums own{as_square(field(sums, "gram"), length(totals)), totals,
                          number_field(sums, "squares"), number_field(sums, "weight"),
                          number_field(sums, "count")};
    EffectPriors settled = as_priors(priors, length(totals));
    const SettledEffects fit = settle_variances(own, settled, updates);
    return to_r(fit, settled);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_robust_sd(SEXP misses) {
  return guarded([&] { return to_r(robust_sd(as_vector(misses))); });
}
