#include "core/effects/ridge.h"

#include <numeric>

#include "core/linalg/cholesky.h"
#include "core/linalg/triangle.h"

namespace whylm {
namespace {

void discount_groups(const Design& design, const WorkingProblem& problem, Groups groups,
                     double shared, ProductSums& sums) {
  Matrix x(groups.count, design.width());
  group_sums(design, groups, problem.weights.data(), {}, x.out());
  Vector z(groups.count);
  for (Index i = 0; i < design.rows(); ++i) {
    z[groups.codes[i] - 1] += problem.weights[i] * problem.response[i];
  }
  WorkingProblem between{z, z};
  for (Index g = 0; g < groups.count; ++g) between.weights[g] = shared / (1 + shared * x(g, 0));
  const ProductSums part = product_sums(Design::of_matrix(x.in()), between);
  const Index width = design.width();
  kernels().add_scaled(part.gram.column(0), 0, -1, width * width, sums.gram.column(0));
  kernels().add_scaled(part.totals.data(), 0, -1, width, sums.totals.data());
  sums.squares -= part.squares;
}

void update_variances(const SettledEffects& last, EffectPriors& priors) {
  const Index effects = length(priors.variances);
  Vector squares(effects);
  for (Index j = 0; j < length(priors.shares); ++j) {
    const double slope = last.ridge.slopes[j + 1];
    squares[priors.owners[j]] += slope * slope / priors.shares[j];
  }
  Vector kind_squares(effects);
  Vector kind_df(effects);
  for (Index k = 0; k < effects; ++k) {
    kind_squares[priors.kinds[k]] += squares[k] / priors.promises[k];
    kind_df[priors.kinds[k]] += last.df[k];
  }
  for (Index k = 0; k < effects; ++k) {
    const double pooled = kind_squares[priors.kinds[k]] / kind_df[priors.kinds[k]];
    const double variance = (squares[k] + priors.pooling[k] * pooled * priors.promises[k]) /
                            (last.df[k] + priors.pooling[k]);
    priors.variances[k] = std::clamp(variance, 1e-9 * priors.unit, 10 * priors.unit);
  }
}

Vector effect_spreads(const ProductSums& sums, const EffectPriors& priors, const Vector& slopes) {
  Vector spreads(priors.variances.size());
  const Indices& owners = priors.owners;
  for (Index j = 0; j < length(owners); ++j) {
    for (Index i = j; i >= 0 && owners[i] == owners[j]; --i) {
      spreads[owners[j]] +=
          (i == j ? 1 : 2) * slopes[i + 1] * sums.gram(i + 1, j + 1) * slopes[j + 1] / sums.weight;
    }
  }
  return spreads;
}

}  // namespace

ProductSums product_sums(const Design& design, const WorkingProblem& problem, Groups groups,
                         double shared) {
  ProductSums sums{gram(design, design.all_rows(), problem.weights.data()), {}};
  Vector weighted = problem.response;
  for (Index i = 0; i < design.rows(); ++i) {
    weighted[i] *= problem.weights[i];
    sums.squares += weighted[i] * problem.response[i];
    sums.weight += problem.weights[i];
  }
  const Matrix totals = cross(design, {weighted.data(), design.rows(), 1});
  sums.totals.assign(totals.column(0), totals.column(0) + design.width());
  sums.count = static_cast<double>(design.rows());
  if (shared > 0) discount_groups(design, problem, groups, shared, sums);
  return sums;
}

Ridge solve_ridge(const ProductSums& sums, const Vector& penalties) {
  const Index size = length(sums.totals);
  UpdatedCholesky factor(size);
  factor.extend(size,
                [&](Index i, Index j) { return sums.gram(i, j) + (i == j ? penalties[j] : 0); });
  Ridge ridge{factor.triangle(), sums.totals};
  factor.solve(ridge.slopes.data());
  return ridge;
}

Ridge solve_slight_ridge(const ProductSums& sums, double share) {
  Vector penalties(sums.totals.size());
  for (Index j = 0; j < length(penalties); ++j) {
    penalties[j] = share * (sums.gram(j, j) > 0 ? sums.gram(j, j) : 1);
  }
  return solve_ridge(sums, penalties);
}

SettledEffects settle_variances(const ProductSums& sums, EffectPriors& priors, int steps) {
  const double least_noise = 1e-10 * priors.unit * sums.weight / sums.count;
  SettledEffects fit;
  Vector penalties(sums.totals.size());
  for (int step = 0;; ++step) {
    for (Index j = 0; j < length(priors.shares); ++j) {
      penalties[j + 1] = priors.noise / (priors.shares[j] * priors.variances[priors.owners[j]]);
    }
    fit.ridge = solve_ridge(sums, penalties);
    const Vector& slopes = fit.ridge.slopes;
    const Vector variances = row_squares(Triangle(fit.ridge.triangle.in()).inverse().in());
    fit.df.assign(priors.variances.size(), 0);
    double sse = sums.squares;
    for (Index j = 0; j < length(slopes); ++j) {
      if (j > 0) fit.df[priors.owners[j - 1]] += 1 - penalties[j] * variances[j];
      sse -= slopes[j] * (sums.totals[j] + penalties[j] * slopes[j]);
    }
    for (double& df : fit.df) df = std::max(df, 1e-12);
    if (step == steps) break;
    update_variances(fit, priors);
    if (!priors.is_noise_known) {
      const double used = std::accumulate(fit.df.begin(), fit.df.end(), 1.0);
      priors.noise = std::max(sse / std::max(sums.count - used, 1.0), least_noise);
    }
  }
  fit.spreads = effect_spreads(sums, priors, fit.ridge.slopes);
  fit.weight = sums.weight;
  return fit;
}

}  // namespace whylm
