#include "core/lasso/working_set.h"

// Membership and coordinate descent. The Newton steps are in newton.cpp and group_steps.cpp.
namespace whylm {

WorkingSet::WorkingSet(const Features& features)
    : features_(features),
      member_of_(features.count(), -1),
      gram_(features.width()),
      factor_(features.width()) {}

void WorkingSet::add(const Indices& new_features, const Products& products,
                     const double* with_response) {
  const Index old_size = length(beta_);
  const Index old_members = length(members_);
  for (const Index f : new_features) {
    member_of_[f] = length(members_);
    members_.push_back({f, length(owner_), features_.rank(f), features_.lasso_weight(f),
                        features_.ridge_weight(f), 0, false});
    owner_.insert(owner_.end(), features_.rank(f), member_of_[f]);
  }
  const Index size = length(owner_);
  gram_.reserve(size);
  for (Vector* values : {&beta_, &gradient_, &response_products_}) values->resize(size);

  for (Index m = old_members; m < length(members_); ++m) {
    checkpoint();
    Member& member = members_[m];
    features_.append_columns(member.feature, columns_);
    features_.to_coordinates(member.feature, with_response, &response_products_[member.at]);
    with_response += features_.columns(member.feature);
    fill_gram(m, products);
    member.curvature = curvature_bound(member);
  }
  for (Index j = 0; j < size; ++j) {
    for (Index i = std::max(old_size, j + 1); i < size; ++i) gram_(i, j) = gram_(j, i);
  }
  for (Index k = old_size; k < size; ++k) {
    gradient_[k] = response_products_[k] - kernels().dot(gram_.column(k), 0, beta_.data(), size);
  }
}

// The member's columns of the Gram matrix, down to its own last row. It must be the last member
// whose columns are listed.
void WorkingSet::fill_gram(Index m, const Products& products) {
  const Member& member = members_[m];
  const Index end = member.at + member.rank;
  const Index count = features_.columns(member.feature);
  Vector by_column(columns_.size());
  Matrix half_done(end, count);
  for (Index i = 0; i < count; ++i) {
    checkpoint_at(i);
    products(features_.first_column(member.feature) + i, columns_, by_column.data());
    const double* next = by_column.data();
    for (Index other = 0; other <= m; ++other) {
      features_.to_coordinates(members_[other].feature, next, &half_done(members_[other].at, i));
      next += features_.columns(members_[other].feature);
    }
  }
  if (count == 1) {
    const double scale = features_.scale(member.feature);
    for (Index row = 0; row < end; ++row) gram_(row, member.at) = scale * half_done(row, 0);
    return;
  }
  Vector by_coordinate(member.rank);
  for (Index row = 0; row < end; ++row) {
    checkpoint_at(row);
    for (Index i = 0; i < count; ++i) by_column[i] = half_done(row, i);
    features_.to_coordinates(member.feature, by_column.data(), by_coordinate.data());
    for (Index k = 0; k < member.rank; ++k) gram_(row, member.at + k) = by_coordinate[k];
  }
}

// The Gram matrix times values of the coordinates.
Vector WorkingSet::times(const Vector& values) const {
  Vector product(values.size());
  for (Index k = 0; k < length(values); ++k) {
    if (values[k] == 0) continue;
    kernels().add_scaled(gram_.column(k), 0, values[k], length(values), product.data());
  }
  return product;
}

// Gershgorin's bound. In least squares the block is a multiple of the identity, but for rounding.
double WorkingSet::curvature_bound(const Member& member) const {
  double bound = 0;
  for (Index k = member.at; k < member.at + member.rank; ++k) {
    const double* entries = gram_.column(k) + member.at;
    double total = 0;
    for (Index i = 0; i < member.rank; ++i) total += std::abs(entries[i]);
    bound = std::max(bound, total);
  }
  const double first = gram_.column(member.at)[member.at];
  return bound > 1.001 * first ? bound : first;
}

// Keeps the matrices' storage.
void WorkingSet::clear() {
  for (const Member& member : members_) member_of_[member.feature] = -1;
  members_.clear();
  for (Indices* values : {&columns_, &owner_, &active_}) values->clear();
  for (Vector* values : {&beta_, &gradient_, &response_products_}) values->clear();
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
  Vector products = times(change);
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
  double squares = 0;
  for (Index k = member.at; k < member.at + member.rank; ++k) {
    squares += std::pow(slope(member, size, k), 2);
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
    const double change = shrink * target[k] - beta_[at];
    beta_[at] = shrink * target[k];
    kernels().add_scaled(gram_.column(at), 0, -change, length(beta_), gradient_.data());
    if (shrink > 0 && !member.active) active_.push_back(at);
  }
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
    for (Index k = member.at; k < member.at + member.rank; ++k) {
      kernels().add_scaled(gram_.column(k), 0, beta_[k], length(beta_), gradient_.data());
    }
    leave(m);
  }
}

void WorkingSet::refresh_gradient(bool active_too) {
  for (Index k = 0; k < length(beta_); ++k) {
    if (members_[owner_[k]].active && !active_too) continue;
    gradient_[k] =
        response_products_[k] - kernels().dot(gram_.column(k), 0, beta_.data(), length(beta_));
  }
}

void WorkingSet::solve(double lambda, double tolerance, int most_rounds) {
  const bool has_ridge =
      std::any_of(members_.begin(), members_.end(), [](const Member& m) { return m.ridge > 0; });
  if (has_ridge && lambda != lambda_) factor_.clear();
  lambda_ = lambda;
  const auto violates = [&](const Member& member) { return violation(member) > tolerance; };

  for (int round = 0; round < most_rounds; ++round) {
    checkpoint();
    if (std::any_of(members_.begin(), members_.end(),
                    [&](const Member& member) { return member.active && violates(member); })) {
      if (has_curved_penalty()) {
        step_with_groups();
      } else {
        solve_signs_fixed();
      }
      drop_negligible(tolerance / 16);
    }
    // The worst go first, since each one that enters may satisfy the others.
    std::vector<std::pair<double, Index>> violators;
    for (Index m = 0; m < length(members_); ++m) {
      if (violates(members_[m])) violators.emplace_back(-violation(members_[m]), m);
    }
    if (violators.empty()) return;
    std::sort(violators.begin(), violators.end());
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
  for (const Index k : active_) total += std::abs(beta_[k]) * std::sqrt(gram_.column(k)[k]);
  return total;
}

double WorkingSet::explained_square() const {
  double total = 0;
  for (const Index k : active_) total += beta_[k] * (response_products_[k] + gradient_[k]);
  return total;
}

}  // namespace whylm
