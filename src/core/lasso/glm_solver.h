#pragma once

#include <optional>

#include "core/lasso/likelihood.h"
#include "core/lasso/mixer.h"
#include "core/lasso/solver.h"

namespace whylm {

// The lasso for a generalised linear model. Each step solves the lasso of a quadratic that has the
// loss's exact gradient, so the steps end at the exact solution whatever its curvature. That
// curvature is costly, and is kept from step to step and lambda to lambda while it serves.
class GlmSolver final : public LassoSolver {
 public:
  // Rows whose fold is `fold` are held out, as they are from `moments`.
  GlmSolver(const GlmData& data, int fold, Moments& moments, const Penalty& penalty);

  std::vector<LassoPoint> solve_together(const Vector& lambdas) override;
  Index batch_size() const override;
  double least_gain(double explained) const override {
    return LassoSolver::least_gain(likelihood_.is_logistic() ? 1 : explained);
  }
  double held_out_error(const LassoPoint& point) const override { return point.held_out; }

 private:
  // Coefficients and what the data say of them, in the working set's coordinates.
  struct Position {
    Vector beta;
    Vector gradient;
    Vector predictor;
    double loss = 0;
    double noise = 0;  // what rounding leaves of the gradient
  };

  // A point on the path, or near it.
  struct Waypoint {
    double lambda;
    Vector beta;
    Vector gradient;
  };

  // The search for one lambda's solution.
  struct Search {
    double lambda;
    Position at;
    double violation = kInfinity;  // among members
    double excess = 0;             // among the others
    int idle_steps = 0;
    Mixer mixer{};
    std::optional<Waypoint> guess{};  // for the first step
  };

  // Which features to work on: glm_solver.cpp.
  static bool is_cheap(double step_cost, double curvature_cost) {
    return curvature_cost < 2.5 * step_cost;
  }
  bool shares_readings() const;
  void converge(const Vector& lambdas, const Indices& among);
  std::optional<Waypoint> extrapolate(double lambda) const;
  void remember(const Search& search);
  void search_between(const Vector& lambdas);
  Matrix gradients_at(const std::vector<Search>& searches, const Indices& features);
  bool admit_violators(const Indices& among, double margin);
  void record_solution_pulls(const Indices& which, const Matrix& gradients, Index solution);
  void admit(const Indices& features);
  void extend_working_set(const Indices& features);
  void rebuild_working_set(Vector beta);
  void drop_idle_members();
  LassoPoint point_of(const Search& search) const;

  // Steps among those features: glm_steps.cpp.
  void iterate(double precision);
  bool is_open(const Search& search, double precision) const;
  double noise(const Vector& beta) const;
  double tolerance(const Search& search, double precision) const;
  Vector propose(Search& search);
  std::vector<Position> evaluate(const std::vector<Vector>& betas);
  bool improves(const Position& next, const Search& search) const;
  bool backtrack(Position& next, const Search& search);
  double accept(Position next, Search& search) const;
  double violation(const Position& at, double lambda) const;
  void relinearise(const Search& search);

  double norm(const Vector& values, Index f, Index at) const {
    return features_.norm(f, &values[at]);
  }
  // Calls visit(feature, position of its first coordinate).
  template <typename Visit>
  void for_members(Visit visit) const {
    Index at = 0;
    for (const Index f : members_) {
      visit(f, at);
      at += features_.rank(f);
    }
  }

  Likelihood likelihood_;
  bool is_narrow_;  // whether curvature is cheap even with every feature in
  double precision_;
  double null_loss_ = 0;
  Indices members_;
  std::vector<Search> searches_;
  std::vector<Waypoint> trail_;  // the last few solutions, while they have the same members
  double wasted_work_ = 0;  // since the curvature was taken, on steps that a fresh one would spare
  bool may_drop_ = false;
};

}  // namespace whylm
