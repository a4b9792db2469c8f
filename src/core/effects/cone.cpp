#include "core/effects/cone.h"

#include "core/linalg/cholesky.h"

namespace whylm {
namespace {

// Moves the active multipliers towards the `target`, until one reaches zero. Gives its position, or
// -1 if none does.
Index move_towards(const Vector& target, const Indices& active, Vector& multipliers) {
  double share = 1;
  Index leaving = -1;
  for (Index k = 0; k < length(active); ++k) {
    const double now = multipliers[active[k]];
    if (target[k] < 0 && now < share * (now - target[k])) {
      share = now / (now - target[k]);
      leaving = k;
    }
  }
  for (Index k = 0; k < length(active); ++k) {
    double& now = multipliers[active[k]];
    now = k == leaving ? 0 : std::max(now + share * (target[k] - now), 0.0);
  }
  return leaving;
}

}  // namespace

Vector cone_multipliers(MatrixIn gram, const Vector& slacks, double tolerance) {
  const Index size = length(slacks);
  Vector multipliers(size);
  Indices active;
  UpdatedCholesky factor(size);
  // Rounding could make the active set cycle.
  for (Index step = 0; step < 4 * size; ++step) {
    checkpoint();
    Vector left = slacks;
    for (const Index j : active) {
      for (Index i = 0; i < size; ++i) left[i] += gram(i, j) * multipliers[j];
    }
    for (const Index j : active) left[j] = 0;
    const Index worst = std::min_element(left.begin(), left.end()) - left.begin();
    if (left[worst] >= -tolerance) break;
    active.push_back(worst);
    factor.extend(length(active), [&](Index i, Index j) { return gram(active[i], active[j]); });
    while (!active.empty()) {
      Vector target;
      for (const Index j : active) target.push_back(-slacks[j]);
      factor.solve(target.data());
      const Index leaving = move_towards(target, active, multipliers);
      if (leaving < 0) break;
      factor.remove(leaving);
      active.erase(active.begin() + leaving);
    }
  }
  return multipliers;
}

}  // namespace whylm
