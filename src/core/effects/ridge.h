#pragma once

#include "core/glm/reweighted.h"
#include "core/linalg/products.h"

namespace whylm {

// Weighted sums of products of a design X and a response z.
struct ProductSums {
  Matrix gram;    // X'X
  Vector totals;  // X'z
  double squares = 0;
  double weight = 0;
  double count = 0;
};

// What the rows of a group share counts once, as it would with a random effect whose variance is
// `shared` times the noise's. That needs the first column to be the constant.
ProductSums product_sums(const Design& design, const WorkingProblem& problem,
                         Groups groups = {nullptr, 0}, double shared = 0);

struct Ridge {
  Matrix triangle;  // R, with R'R = G + diag(penalties)
  Vector slopes;
};

// Minimises b'Gb - 2 b'totals + sum(penalties b^2).
Ridge solve_ridge(const ProductSums& sums, const Vector& penalties);

// With penalties that are a `share` of each column's squares. They keep the fit defined when the
// weights leave a column empty, and a row that needs such a column then has a huge variance.
Ridge solve_slight_ridge(const ProductSums& sums, double share);

// After a free constant, each coefficient has a prior variance: its share of its effect's.
struct EffectPriors {
  Vector shares;   // for each coefficient
  Indices owners;  // its effect
  // For each effect. Those of one kind pool their variances, in proportion to their promise, with
  // `pooling` degrees of freedom.
  Vector variances;
  Indices kinds;
  Vector promises;
  Vector pooling;
  double noise;
  double unit;  // the variance of a strong effect
  bool is_noise_known;
};

struct SettledEffects {
  Ridge ridge;
  Vector df;
  Vector spreads;  // the variance of each effect among the rows
  double weight = 0;
};

// MacKay's updates of the priors' variances and noise, towards their marginal likelihood's peak.
SettledEffects settle_variances(const ProductSums& sums, EffectPriors& priors, int steps);

}  // namespace whylm
