#include "core/lasso/descent.h"

// When a Descent sweeps, mixes and stops. Its passes over the data are in descent_sweeps.cpp.
namespace whylm {

RouteCosts::RouteCosts(const Moments& moments, const Features& features, const Indices& members) {
  constexpr double kPerEntry = 4;
  constexpr double kPerColumn = 80;
  const WeightedRows& rows = *moments.rows();
  double grouped = 0;
  for (const Index f : members) {
    coordinates += features.rank(f);
    if (features.rank(f) > 1) grouped += static_cast<double>(features.rank(f));
    for (Index i = 0; i < features.columns(f); ++i) {
      sweep +=
          kPerColumn + kPerEntry * static_cast<double>(rows.entries(features.first_column(f) + i));
    }
  }
  const auto size = static_cast<double>(coordinates);
  const auto count = static_cast<double>(rows.count());
  sweep += count;
  // Even unrelated columns grow ill conditioned as their number nears that of the rows. The path
  // is heading for some number between these and all.
  const double expected = std::sqrt(size * static_cast<double>(moments.width()));
  const double sweeps = 8 / std::pow(1 - std::sqrt(std::min(expected / count, 0.9)), 2);
  descent = sweeps * sweep / kMostLanes;
  // Single columns update the Cholesky factor, and groups need it made afresh.
  newton = 8 * size * size + (grouped > 0 ? size * size * size / 8 : 0);
}

DenseBlock::DenseBlock(Moments& moments, const Features& features, const Indices& usable)
    : set(features) {
  constexpr Index kMostColumns = 100;
  for (const Index f : usable) {
    if (moments.rows()->sparse(features.first_column(f)) == nullptr) members.push_back(f);
  }
  const Index columns = length(features.columns_of(members));
  if (length(members) < 2 || columns > kMostColumns) members.clear();
  set.add(
      members,
      [&](Index j, const Indices& others, double* out) { moments.products(j, others, out); },
      Vector(columns).data());
}

Descent::Descent(const Moments& moments, const Features& features, const Indices& usable,
                 const DenseBlock& block, const Vector& lambdas, const Vector& tolerances)
    : moments_(moments),
      features_(features),
      usable_(usable),
      block_(block.members),
      count_(length(lambdas)),
      lanes_(count_),
      residuals_(moments, count_),
      position_(features.count(), -1) {
  Index widest = 1;
  for (const Index f : usable) widest = std::max(widest, features.columns(f));
  by_column_ = Matrix(widest, count_);
  for (Index s = 0; s < count_; ++s) {
    lanes_[s].lambda = lambdas[s];
    lanes_[s].wanted = tolerances[s];
    lanes_[s].work.resize(widest);
    if (!block_.empty()) blocks_.push_back(block.set);
  }
  for (const Index f : block_) join(f);
}

void Descent::join(Index f) {
  members_.push_back(f);
  position_[f] = length(lanes_.front().beta);
  for (Lane& lane : lanes_) lane.beta.resize(lane.beta.size() + features_.rank(f));
}

bool Descent::solve(const DescentStart& start) {
  // Solutions within this many tolerances are enough to tell which features will enter.
  constexpr double kRough = 3e4;
  constexpr Index kEarlyLooks = 2;
  Index at = 0;
  for (const Index f : start.members) {
    if (position_[f] < 0) join(f);
    for (Index k = 0; k < features_.rank(f); ++k, ++at) {
      const double slope = start.slope.empty() ? 0 : start.slope[at];
      for (Lane& lane : lanes_) {
        lane.beta[position_[f] + k] =
            start.beta[at] + slope * std::min(lane.lambda - start.lambda, 0.0);
      }
    }
  }
  refresh();
  admit(kRough);
  // A late member undoes several sweeps, so while the rest are few they get early looks.
  for (Index k = 0; k < kEarlyLooks && 4 * length(members_) > length(usable_) &&
                    length(members_) < length(usable_);
       ++k) {
    sweep();
    admit(kRough);
  }
  do {
    if (!iterate(kRough)) return false;
  } while (admit(kRough));
  do {
    if (!iterate(1)) return false;
    refresh();
    admit(1);
  } while (!is_optimal());
  return true;
}

// Mixing costs passes of its own, so it starts only once the sweeps prove slow.
bool Descent::iterate(double slack) {
  constexpr Index kRound = 3;
  constexpr double kSlowRound = 0.1;
  for (Lane& lane : lanes_) lane.mixer.clear();
  bool is_slow = false;
  for (double before = kInfinity;;) {
    double change = 0;
    for (Index k = 0; k < kRound; ++k) {
      checkpoint();
      if (++sweeps_ % 64 == 0 && is_over_budget()) return false;
      change = sweep();
      if (change <= 3 * slack) return true;
    }
    is_slow = is_slow || change > kSlowRound * before;
    before = change;
    if (is_slow) mix();
  }
}

bool Descent::is_over_budget() const {
  constexpr Index kMostSweeps = 20'000;
  const double sweep_cost = RouteCosts(moments_, features_, members_).sweep;
  const double newton = RouteCosts(moments_, features_, last_solution().members).newton;
  return sweeps_ > kMostSweeps || static_cast<double>(sweeps_) * sweep_cost > kMostLanes * newton;
}

ByLane Descent::objectives() const {
  ByLane totals{};
  for (Index s = 0; s < count_; ++s) {
    const Lane& lane = lanes_[s];
    totals[s] = lane.mean_square / 2;
    for_members([&](Index f, Index at) {
      const double size = features_.norm(f, &lane.beta[at]);
      totals[s] +=
          lane.lambda * (size * (features_.lasso_weight(f) + features_.ridge_weight(f) * size / 2));
    });
  }
  return totals;
}

// A mixture stays unless it raises the objective by more than rounding error.
void Descent::mix() {
  centre();
  const ByLane before = objectives();
  std::array<Vector, kMostLanes> unmixed;
  for (Index s = 0; s < count_; ++s) {
    unmixed[s] = lanes_[s].beta;
    Vector& beta = lanes_[s].beta = lanes_[s].mixer.next(unmixed[s]);
    // The penalty bends at zero, so a feature stops there.
    for_members([&](Index f, Index at) {
      const Index rank = features_.rank(f);
      if (features_.lasso_weight(f) > 0 &&
          kernels().dot(&beta[at], 0, &unmixed[s][at], rank) <= 0) {
        std::fill_n(&beta[at], rank, 0.0);
      }
    });
    lanes_[s].mixer.replace_result(beta);
  }
  refresh();
  const ByLane after = objectives();
  bool refused = false;
  for (Index s = 0; s < count_; ++s) {
    if (after[s] <= before[s] * (1 + 1e-13)) continue;
    lanes_[s].beta = unmixed[s];
    lanes_[s].mixer.replace_result(unmixed[s]);
    refused = true;
  }
  if (refused) refresh();
}

LassoPoint Descent::point(Index lane) const {
  const Lane& own = lanes_[lane];
  LassoPoint point{own.lambda, {}, {}, own.violation, 0, moments_.centre(moments_.width())};
  SparseCoefficients& found = point.coefficients;
  for_members([&](Index f, Index at) {
    if (features_.norm(f, &own.beta[at]) == 0) return;
    if (features_.is_penalised(f)) point.selected.push_back(f);
    const Index first = length(found.columns);
    features_.append_columns(f, found.columns);
    found.values.resize(found.columns.size());
    features_.to_columns(f, &own.beta[at], &found.values[first]);
  });
  std::sort(point.selected.begin(), point.selected.end());
  if (!found.columns.empty()) {
    point.explained = 1 - own.mean_square / moments_.mean_square(moments_.width());
  }
  return point;
}

// The members are sorted, so that the next sweeps read the data in order.
DescentStart Descent::last_solution() const {
  const Lane& last = lanes_[count_ - 1];
  const Lane& earlier = lanes_[std::max<Index>(count_ - 2, 0)];
  std::vector<std::pair<Index, Index>> active;
  for_members([&](Index f, Index at) {
    if (features_.norm(f, &last.beta[at]) > 0) active.emplace_back(f, at);
  });
  std::sort(active.begin(), active.end());
  DescentStart start{{}, {}, {}, last.lambda};
  for (const auto& [f, at] : active) {
    start.members.push_back(f);
    for (Index k = at; k < at + features_.rank(f); ++k) {
      start.beta.push_back(last.beta[k]);
      if (last.lambda < 0.99 * earlier.lambda) {
        start.slope.push_back((last.beta[k] - earlier.beta[k]) / (last.lambda - earlier.lambda));
      }
    }
  }
  return start;
}

}  // namespace whylm
