#include <utility>

#include "core/lasso/descent.h"

// The passes of a Descent over the data.
namespace whylm {

// Leaves it in each lane's work.
void Descent::find_gradient(Index f) {
  const Index first = features_.first_column(f);
  if (features_.columns(f) == 1) {
    const ByLane found = residuals_.products(first);
    const double scale = features_.scale(f);
    for (Index s = 0; s < count_; ++s) lanes_[s].work[0] = scale * found[s];
    return;
  }
  for (Index i = 0; i < features_.columns(f); ++i) {
    const ByLane found = residuals_.products(first + i);
    for (Index s = 0; s < count_; ++s) by_column_(i, s) = found[s];
  }
  for (Index s = 0; s < count_; ++s) {
    features_.to_coordinates(f, by_column_.column(s), lanes_[s].work.data());
  }
}

// Updates the residuals for coordinates that have grown by each lane's work.
void Descent::subtract_work(Index f) {
  for (Index s = 0; s < count_; ++s) {
    features_.to_columns(f, lanes_[s].work.data(), by_column_.column(s));
  }
  for (Index i = 0; i < features_.columns(f); ++i) {
    ByLane amounts{};
    for (Index s = 0; s < count_; ++s) amounts[s] = -by_column_(i, s);
    if (amounts != ByLane{}) residuals_.add(features_.first_column(f) + i, amounts);
  }
}

// Makes the residuals afresh, free of the drift of many updates.
void Descent::refresh() {
  ByLane sizes;
  sizes.fill(std::sqrt(moments_.mean_square(moments_.width())));
  residuals_.reset_to_response();
  for_members([&](Index f, Index at) {
    const double spread = std::sqrt(features_.mean_square(f));
    for (Index s = 0; s < count_; ++s) {
      Lane& lane = lanes_[s];
      std::copy_n(&lane.beta[at], features_.rank(f), lane.work.data());
      for (Index k = 0; k < features_.rank(f); ++k) sizes[s] += spread * std::abs(lane.work[k]);
    }
    subtract_work(f);
  });
  for (Index s = 0; s < count_; ++s) {
    const double noise = 64 * kEpsilon * sizes[s] * features_.largest_scale();
    lanes_[s].tolerance = std::max(lanes_[s].wanted, noise);
  }
  centre();
}

void Descent::centre() {
  const ByLane squares = residuals_.centre();
  for (Index s = 0; s < count_; ++s) lanes_[s].mean_square = squares[s];
}

// Admits the features that are near to entering. Returns whether one violated optimality by more
// than `slack` tolerances.
bool Descent::admit(double slack) {
  constexpr double kPullToJoin = 0.95;
  bool violated = false;
  for (Index k = 0; k < length(usable_); ++k) {
    checkpoint_at(k);
    const Index f = usable_[k];
    if (position_[f] >= 0) continue;
    find_gradient(f);
    bool near = false;
    for (const Lane& lane : lanes_) {
      const double pull = features_.norm(f, lane.work.data());
      const double limit = lane.lambda * features_.lasso_weight(f);
      near = near || pull > kPullToJoin * limit;
      violated = violated || pull > limit + slack * lane.tolerance;
    }
    if (near) join(f);
  }
  return violated;
}

// Returns the largest change in a member's own gradient.
ByLane Descent::solve_block() {
  ByLane largest{};
  if (block_.empty()) return largest;
  std::array<Vector, kMostLanes> gradients;
  for (const Index f : block_) {
    checkpoint();
    find_gradient(f);
    for (Index s = 0; s < count_; ++s) {
      std::copy_n(lanes_[s].work.begin(), features_.rank(f), std::back_inserter(gradients[s]));
    }
  }
  for (Index s = 0; s < count_; ++s) {
    Lane& lane = lanes_[s];
    blocks_[s].set_response_products(blocks_[s].response_products(lane.beta, gradients[s]));
    blocks_[s].solve(lane.lambda, lane.tolerance / 4);
  }
  for (const Index f : block_) {
    for (Index s = 0; s < count_; ++s) {
      Lane& lane = lanes_[s];
      for (Index k = 0; k < features_.rank(f); ++k) {
        const double next = blocks_[s].coordinates()[position_[f] + k];
        lane.work[k] = next - std::exchange(lane.beta[position_[f] + k], next);
      }
      largest[s] =
          std::max(largest[s], features_.mean_square(f) * features_.norm(f, lane.work.data()));
    }
    subtract_work(f);
  }
  return largest;
}

// Minimises over each member in turn. Returns the largest change in a gradient, in tolerances.
double Descent::sweep() {
  ByLane largest = solve_block();
  for_members(
      [&](Index f, Index at) {
        find_gradient(f);
        const Index rank = features_.rank(f);
        const double curvature = features_.mean_square(f);
        for (Index s = 0; s < count_; ++s) {
          Lane& lane = lanes_[s];
          double* beta = &lane.beta[at];
          double* work = lane.work.data();
          for (Index k = 0; k < rank; ++k) work[k] += curvature * beta[k];
          const double pull = features_.norm(f, work);
          const double excess = pull - lane.lambda * features_.lasso_weight(f);
          // Rounding error must not select a feature.
          const double shrink =
              excess > lane.tolerance / 16
                  ? excess / (pull * (curvature + lane.lambda * features_.ridge_weight(f)))
                  : 0;
          for (Index k = 0; k < rank; ++k) {
            const double next = shrink * work[k];
            work[k] = next - beta[k];
            beta[k] = next;
          }
          largest[s] = std::max(largest[s], curvature * features_.norm(f, work));
        }
        subtract_work(f);
      },
      length(block_));
  double worst = 0;
  for (Index s = 0; s < count_; ++s) {
    if (largest[s] > 0) worst = std::max(worst, largest[s] / lanes_[s].tolerance);
  }
  return worst;
}

// Of the members. Any other feature that violates has just become one.
bool Descent::is_optimal() {
  for (Lane& lane : lanes_) lane.violation = 0;
  for_members([&](Index f, Index at) {
    find_gradient(f);
    for (Lane& lane : lanes_) {
      const double size = features_.norm(f, &lane.beta[at]);
      const double limit = lane.lambda * features_.lasso_weight(f);
      const double shrink = size > 0 ? limit / size + lane.lambda * features_.ridge_weight(f) : 0;
      for (Index k = 0; k < features_.rank(f); ++k) lane.work[k] -= shrink * lane.beta[at + k];
      const double violation = features_.norm(f, lane.work.data()) - (size > 0 ? 0 : limit);
      if (std::isnan(violation) || violation > lane.violation) lane.violation = violation;
    }
  });
  return std::all_of(lanes_.begin(), lanes_.end(),
                     [](const Lane& lane) { return lane.violation <= lane.tolerance; });
}

}  // namespace whylm
