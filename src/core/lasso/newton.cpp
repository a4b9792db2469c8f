#include "core/lasso/working_set.h"

// Newton steps on the active members of a WorkingSet.
namespace whylm {

bool WorkingSet::needs_group_steps() const {
  return std::any_of(members_.begin(), members_.end(), [&](const Member& member) {
    return member.active && (member.is_curved() || gram_.is_level(member.at));
  });
}

// The factor's solution is then the Newton step.
void WorkingSet::update_factor() {
  Vector sizes;
  for (const Member& member : members_) sizes.push_back(norm(beta_, member));
  const auto curvature = [&](Index i, Index j) {
    const Index row = active_[i];
    const Index column = active_[j];
    double entry = gram_.entry(row, column);
    if (owner_[row] != owner_[column]) return entry;
    const Member& member = members_[owner_[row]];
    const double same = i == j ? 1 : 0;
    if (member.is_curved()) {
      const double size = sizes[owner_[row]];
      entry += lambda_ * member.lasso / size * (same - beta_[row] / size * beta_[column] / size);
    }
    return entry + same * lambda_ * member.ridge;
  };
  factor_.extend(length(active_), curvature, active_slopes().data());
}

Vector WorkingSet::active_slopes() const {
  Vector slopes;
  slopes.reserve(active_.size());
  double size = 0;
  for (const Index k : active_) {
    const Member& member = members_[owner_[k]];
    if (k == member.at) size = norm(beta_, member);
    slopes.push_back(slope(member, size, k));
  }
  return slopes;
}

// The share of the step, up to all of it, that passes before a member turns through zero; and
// that member, or -1.
std::pair<double, Index> WorkingSet::first_to_vanish(const Vector& step) const {
  std::pair<double, Index> first{1, -1};
  for (Index position = 0; position < length(active_);) {
    const Index m = owner_[active_[position]];
    const Member& member = members_[m];
    double along = 0;
    for (Index k = 0; k < member.rank; ++k) along += beta_[member.at + k] * step[position++];
    if (along >= 0 || lambda_ * member.lasso == 0) continue;
    const double share = -squared(norm(beta_, member)) / along;
    if (share <= first.first) first = {share, m};
  }
  return first;
}

// With the signs fixed the objective is quadratic, so a full step is exact and a partial one
// shrinks every slope in proportion.
void WorkingSet::solve_signs_fixed() {
  update_factor();
  for (double remaining = 1;;) {
    checkpoint();
    Vector step = factor_.solution();
    for (double& value : step) value *= remaining;
    const auto [share, leaving] = first_to_vanish(step);
    for (Index position = 0; position < length(active_); ++position) {
      beta_[active_[position]] += share * step[position];
    }
    if (leaving < 0) break;
    remaining *= 1 - share;
    leave(leaving);
  }
  const Vector slopes = active_slopes();
  for (Index position = 0; position < length(active_); ++position) {
    gradient_[active_[position]] -= slopes[position];
  }
  refresh_gradient(false);
}

}  // namespace whylm
