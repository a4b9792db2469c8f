#pragma once

#include "core/lasso/gram.h"

namespace whylm {

// The lasso restricted to the features that have looked promising, on their Gram matrix.
// Coordinate descent decides which features enter. Newton steps on those that are in then solve
// exactly, where descent alone would crawl along correlated columns.
class WorkingSet {
 public:
  explicit WorkingSet(const Features& features);

  bool contains(Index f) const { return member_of_[f] >= 0; }
  Index active_count() const { return length(active_); }
  const Gram& gram() const { return gram_; }
  // `with_response` has an entry for each of their columns. For the rest, see Gram::add().
  void add(const Indices& new_features, const Gram::Products& products, const double* with_response,
           std::optional<LevelProducts> levels = std::nullopt);
  void clear();

  // A loss that is not quadratic is solved by way of quadratics that change. These vectors hold the
  // coordinates of each member in turn.
  const Vector& coordinates() const { return beta_; }
  void start_from(const Vector& beta);
  // The products with the response that would give this gradient at `beta`.
  Vector response_products(const Vector& beta, const Vector& gradient) const;
  void set_response_products(const Vector& products);

  // Returns once no feature violates optimality by more than `tolerance`, or progress stops.
  void solve(double lambda, double tolerance, int most_rounds = 300);

  // Replaces a member's gradient by one from the data, which has not drifted, and returns how far
  // the member is from optimal.
  double check(Index f, const double* gradient);

  // The same for all the members, from their products.
  double check_all();

  SparseCoefficients coefficients() const;
  Indices selected() const;  // the penalised features that are in, sorted
  double absolute_sum() const;
  double explained_square() const;

 private:
  struct Member {
    Index feature;
    Index at;  // of its first coordinate
    Index rank;
    double lasso;
    double ridge;
    double curvature;  // at least that of its own block of the Gram matrix, in any direction
    bool active;

    // The norm of a single coordinate is linear until its sign changes; that of a group is not.
    bool is_curved() const { return rank > 1 && lasso > 0; }
  };

  double norm(const Vector& values, const Member& member) const;
  // The gradient of the fit less that of the penalty, for a coordinate of an active member.
  double slope(const Member& member, double size, Index k) const;
  double violation(const Member& member) const;
  bool needs_group_steps() const;

  void descend(Index m);
  void leave(Index m);
  void drop_negligible(double pull);
  void update_factor();
  Vector active_slopes() const;
  std::pair<double, Index> first_to_vanish(const Vector& step) const;
  void solve_signs_fixed();
  Vector curved(const Vector& direction) const;
  Vector iterated_step();
  void step_with_groups();
  double objective_change(const Vector& move) const;
  void refresh_gradient(bool active_too);

  const Features& features_;
  double lambda_ = 0;

  std::vector<Member> members_;
  Indices member_of_;  // by feature
  Indices owner_;      // the member of each coordinate
  Gram gram_;
  Vector response_products_;
  Vector beta_;
  Vector gradient_;

  Indices active_;  // coordinates, in the factor's order
  UpdatedCholesky factor_;
  int failed_iterations_ = 0;  // in a row
};

}  // namespace whylm
