#include "core/lasso/working_set.h"

// Newton steps of a WorkingSet in which some active members are groups.
namespace whylm {

// The objective's curvature times `direction`, both on the active coordinates alone.
Vector WorkingSet::curved(const Vector& direction) const {
  Vector product = gram_.times(direction);
  for (const Member& member : members_) {
    double* out = &product[member.at];
    if (!member.active) {
      std::fill_n(out, member.rank, 0.0);
      continue;
    }
    const double* own = &direction[member.at];
    const double size = norm(beta_, member);
    const double bend = member.is_curved() ? lambda_ * member.lasso / size : 0;
    kernels().add_scaled(own, 0, bend + lambda_ * member.ridge, member.rank, out);
    if (bend == 0) continue;
    const double along = kernels().dot(&beta_[member.at], 0, own, member.rank) / size;
    kernels().add_scaled(&beta_[member.at], 0, -bend * along / size, member.rank, out);
  }
  return product;
}

// The step by conjugate gradients, which suit a large factor: its levels are nearly orthogonal. It
// is empty if a Cholesky factor is cheaper, or has proved so.
Vector WorkingSet::iterated_step() {
  constexpr int kMostFailures = 3;
  constexpr double kReduction = 1e-4;
  if (length(active_) < kWideRank || failed_iterations_ >= kMostFailures) return {};
  const Index size = length(beta_);
  const Vector slopes = active_slopes();
  Vector residual(size);
  Vector scales(size);
  double bend = 0;
  for (Index position = 0; position < length(active_); ++position) {
    const Index k = active_[position];
    const Member& member = members_[owner_[k]];
    if (k == member.at) {
      bend = member.is_curved() ? member.lasso / norm(beta_, member) : 0;
    }
    residual[k] = slopes[position];
    scales[k] = 1 / (gram_.diagonal(k) + lambda_ * (bend + member.ridge));
  }

  Vector step(size);
  Vector direction(size);
  double first_square = 0;
  double last_square = kInfinity;
  for (Index round = 0; round < 30 + length(active_) / 20; ++round) {
    checkpoint();
    Vector scaled = residual;
    kernels().multiply(scales.data(), size, scaled.data());
    const double square = kernels().dot(scaled.data(), 0, residual.data(), size);
    if (round == 0) first_square = square;
    if (square <= kReduction * kReduction * first_square) {
      failed_iterations_ = 0;
      Vector by_position;
      for (const Index k : active_) by_position.push_back(step[k]);
      return by_position;
    }
    kernels().add_scaled(direction.data(), 0, square / last_square, size, scaled.data());
    direction = std::move(scaled);
    last_square = square;
    const Vector product = curved(direction);
    const double curvature = kernels().dot(direction.data(), 0, product.data(), size);
    if (!(curvature > 0)) break;
    kernels().add_scaled(direction.data(), 0, square / curvature, size, step.data());
    kernels().add_scaled(product.data(), 0, -square / curvature, size, residual.data());
  }
  ++failed_iterations_;
  return {};
}

// Negative if `move` lowers the objective by more than rounding error can hide.
double WorkingSet::objective_change(const Vector& move) const {
  Vector moved = beta_;
  const Vector product = gram_.times(move);
  double change = 0;
  for (const Index k : active_) {
    moved[k] += move[k];
    change += move[k] * (product[k] / 2 - gradient_[k]);
  }
  for (const Member& member : members_) {
    if (!member.active || member.lasso + member.ridge == 0) continue;
    const auto penalty = [&](double size) {
      return lambda_ * size * (member.lasso + member.ridge * size / 2);
    };
    change += penalty(norm(moved, member)) - penalty(norm(beta_, member)) * (1 + 8 * kEpsilon);
  }
  return change;
}

// One damped step. The curvature changes as groups turn, so no factor can be kept.
void WorkingSet::step_with_groups() {
  constexpr int kMostHalvings = 30;
  factor_.clear();
  Vector step = iterated_step();
  if (step.empty()) {
    update_factor();
    step = factor_.solution();
    factor_.clear();
  }
  auto [share, leaving] = first_to_vanish(step);
  for (int halving = 0; halving < kMostHalvings; ++halving) {
    Vector move(beta_.size());
    for (Index position = 0; position < length(active_); ++position) {
      const Index k = active_[position];
      move[k] = owner_[k] == leaving ? -beta_[k] : share * step[position];
    }
    if (objective_change(move) <= 0) {
      for (const Index k : active_) beta_[k] += move[k];
      if (leaving >= 0) leave(leaving);
      refresh_gradient(true);
      return;
    }
    share /= 2;
    leaving = -1;
  }
}

}  // namespace whylm
