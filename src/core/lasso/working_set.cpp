#include "core/lasso/working_set.h"

// Membership and coordinate descent. The Newton steps are in newton.cpp and group_steps.cpp.
namespace whylm {

WorkingSet::WorkingSet(const Features& features)
    : features_(features),
      member_of_(features.count(), -1),
      gram_(features),
      factor_(features.width()) {}

void WorkingSet::add(const Indices& new_features, const Gram::Products& products,
                     const double* with_response, std::optional<LevelProducts> levels) {
  const Index old_size = length(beta_);
  const Index old_members = length(members_);
  for (const Index f : new_features) {
    member_of_[f] = length(members_);
    members_.push_back({f, length(owner_), features_.rank(f), features_.lasso_weight(f),
                        features_.ridge_weight(f), 0, false});
    owner_.insert(owner_.end(), features_.rank(f), member_of_[f]);
  }
  const Index size = length(owner_);
  gram_.add(new_features, products, std::move(levels));
  for (Vector* values : {&beta_, &gradient_, &response_products_}) values->resize(size);

  for (Index m = old_members; m < length(members_); ++m) {
    Member& member = members_[m];
    features_.to_coordinates(member.feature, with_response, &response_products_[member.at]);
    with_response += features_.columns(member.feature);
    member.curvature = gram_.bound(member.feature, member.at);
  }
  for (Index k = old_size; k < size; ++k) {
    gradient_[k] = response_products_[k] - (old_size > 0 ? gram_.row_times(k, beta_) : 0);
  }
}

// Keeps the matrices' storage.
void WorkingSet::clear() {
  for (const Member& member : members_) member_of_[member.feature] = -1;
  members_.clear();
  for (Indices* values : {&owner_, &active_}) values->clear();
  for (Vector* values : {&beta_, &gradient_, &response_products_}) values->clear();
  gram_.clear();
  factor_.clear();
}

// No member may be active yet.
void WorkingSet::start_from(const Vector& beta) {
  beta_ = beta;
  for (Member& member : members_) {
    member.active = norm(beta_, member) > 0;
    for (Index k = 0; member.active && k < member.rank; ++k) active_.push_back(member.at + k);
  }
  refresh_gradient(true);
}

// Both of these work by differences, so that at the present coordinates they need no matrix.
Vector WorkingSet::response_products(const Vector& beta, const Vector& gradient) const {
  Vector change(beta_.size());
  for (Index k = 0; k < length(beta_); ++k) change[k] = beta[k] - beta_[k];
  Vector products = gram_.times(change);
  for (Index k = 0; k < length(beta_); ++k) {
    products[k] += response_products_[k] + (gradient[k] - gradient_[k]);
  }
  return products;
}

void WorkingSet::set_response_products(const Vector& products) {
  for (Index k = 0; k < length(beta_); ++k) gradient_[k] += products[k] - response_products_[k];
  response_products_ = products;
}

double WorkingSet::norm(const Vector& values, const Member& member) const {
  return features_.norm(member.feature, &values[member.at]);
}

double WorkingSet::slope(const Member& member, double size, Index k) const {
  const double direction = size > 0 ? beta_[k] / size : 0;
  return gradient_[k] - lambda_ * (member.lasso * direction + member.ridge * beta_[k]);
}

double WorkingSet::violation(const Member& member) const {
  const double size = norm(beta_, member);
  if (size == 0) return std::max(norm(gradient_, member) - lambda_ * member.lasso, 0.0);
  if (member.rank == 1) return std::abs(slope(member, size, member.at));
  const double shrink = lambda_ * (member.lasso / size + member.ridge);
  double squares = 0;
  for (Index k = member.at; k < member.at + member.rank; ++k) {
    squares += squared(gradient_[k] - shrink * beta_[k]);
  }
  return std::sqrt(squares);
}

// Minimises a bound on the objective over one member.
void WorkingSet::descend(Index m) {
  Member& member = members_[m];
  const double curvature = member.curvature;
  Vector target(member.rank);
  for (Index k = 0; k < member.rank; ++k) {
    target[k] = gradient_[member.at + k] + curvature * beta_[member.at + k];
  }
  const double pull = std::sqrt(kernels().dot(target.data(), 0, target.data(), member.rank));
  const double excess = pull - lambda_ * member.lasso;
  const double shrink = excess > 0 ? excess / pull / (curvature + lambda_ * member.ridge) : 0;
  for (Index k = 0; k < member.rank; ++k) {
    const Index at = member.at + k;
    const double next = shrink * target[k];
    target[k] = beta_[at] - next;
    beta_[at] = next;
    if (shrink > 0 && !member.active) active_.push_back(at);
  }
  gram_.add_columns(member.at, member.rank, target.data(), gradient_.data());
  if (shrink > 0) {
    member.active = true;
  } else if (member.active) {
    leave(m);
  }
}

void WorkingSet::leave(Index m) {
  members_[m].active = false;
  for (Index position = length(active_) - 1; position >= 0; --position) {
    if (owner_[active_[position]] != m) continue;
    beta_[active_[position]] = 0;
    active_.erase(active_.begin() + position);
    if (position < factor_.size()) factor_.remove(position);
  }
}

// A step may end within rounding error of zero, which must not count as selected.
void WorkingSet::drop_negligible(double pull) {
  for (Index m = 0; m < length(members_); ++m) {
    const Member& member = members_[m];
    if (!member.active || lambda_ * member.lasso == 0) continue;
    if (member.curvature * norm(beta_, member) > pull) continue;
    gram_.add_columns(member.at, member.rank, &beta_[member.at], gradient_.data());
    leave(m);
  }
}

void WorkingSet::refresh_gradient(bool active_too) {
  const Vector fitted = gram_.has_levels() ? gram_.times(beta_) : Vector();
  for (Index k = 0; k < length(beta_); ++k) {
    if (!active_too && members_[owner_[k]].active) continue;
    gradient_[k] = response_products_[k] - (fitted.empty() ? gram_.row_times(k, beta_) : fitted[k]);
  }
}

void WorkingSet::solve(double lambda, double tolerance, int most_rounds) {
  const bool has_ridge =
      std::any_of(members_.begin(), members_.end(), [](const Member& m) { return m.ridge > 0; });
  if (has_ridge && lambda != lambda_) factor_.clear();
  lambda_ = lambda;
  const auto violates = [&](const Member& member) { return violation(member) > tolerance; };

  // Descent solves orthonormal levels exactly, so it goes alone for as long as it is quick.
  constexpr double kQuickRound = 0.25;
  bool descends = gram_.has_orthonormal_levels();
  double last_worst = kInfinity;
  for (int round = 0; round < most_rounds; ++round) {
    checkpoint();
    if (descends) {
      drop_negligible(tolerance / 16);
    } else if (std::any_of(members_.begin(), members_.end(), [&](const Member& member) {
                 return member.active && violates(member);
               })) {
      if (needs_group_steps()) {
        step_with_groups();
      } else {
        solve_signs_fixed();
      }
      drop_negligible(tolerance / 16);
    }
    // The worst go first, since each one that enters may satisfy the others.
    std::vector<std::pair<double, Index>> violators;
    for (Index m = 0; m < length(members_); ++m) {
      if (const double size = violation(members_[m]); size > tolerance)
        violators.emplace_back(-size, m);
    }
    if (violators.empty()) return;
    std::sort(violators.begin(), violators.end());
    const double worst = -violators.front().first;
    descends = descends && (round < 3 || worst < kQuickRound * last_worst);
    last_worst = worst;
    if (descends) {
      for (Index m = 0; m < length(members_); ++m) descend(m);
      continue;
    }
    for (const auto& [size, m] : violators) {
      if (factor_.size() > 256) checkpoint();
      if (violates(members_[m])) descend(m);
    }
  }
}

double WorkingSet::check(Index f, const double* gradient) {
  const Member& member = members_[member_of_[f]];
  std::copy_n(gradient, member.rank, &gradient_[member.at]);
  return violation(member);
}

double WorkingSet::check_all() {
  refresh_gradient(true);
  double worst = 0;
  for (const Member& member : members_) worst = std::max(worst, violation(member));
  return worst;
}

SparseCoefficients WorkingSet::coefficients() const {
  SparseCoefficients result;
  for (const Member& member : members_) {
    if (!member.active) continue;
    const Index at = length(result.columns);
    features_.append_columns(member.feature, result.columns);
    result.values.resize(result.columns.size());
    features_.to_columns(member.feature, &beta_[member.at], &result.values[at]);
  }
  return result;
}

Indices WorkingSet::selected() const {
  Indices result;
  for (const Member& member : members_) {
    if (member.active && features_.is_penalised(member.feature)) result.push_back(member.feature);
  }
  std::sort(result.begin(), result.end());
  return result;
}

double WorkingSet::absolute_sum() const {
  double total = 0;
  for (const Index k : active_) total += std::abs(beta_[k]) * std::sqrt(gram_.diagonal(k));
  return total;
}

double WorkingSet::explained_square() const {
  double total = 0;
  for (const Index k : active_) total += beta_[k] * (response_products_[k] + gradient_[k]);
  return total;
}

}  // namespace whylm
