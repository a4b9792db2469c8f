#include "core/effects/jumps.h"

#include <cmath>
#include <numeric>

#include "core/effects/pieces.h"
#include "core/effects/ridge.h"
#include "core/linalg/triangle.h"

namespace whylm {
namespace {

// Wild misses may lie side by side. So a jump needs this many rows, or else values that repeat:
// this many more rows than bins.
constexpr double kEnoughRows = 10;
constexpr double kEnoughRepeats = 2;

// Longer runs are two steps, or a curve.
constexpr std::array<Index, 9> kRunLengths = {1, 2, 3, 4, 5, 6, 7, 10, 14};

Vector running_sums(const Vector& values) {
  Vector sums(values.size() + 1);
  std::partial_sum(values.begin(), values.end(), sums.begin() + 1);
  return sums;
}

struct Candidate {
  Index begin;
  Index end;
  double price;
  double noise;
  double unexplained;  // the weighted squares of its indicator that the model leaves
};

// Every run's indicator is the difference of two that start at the first bin. So the model is kept
// as its orthonormal directions' products with those, and its residuals' products with them.
class Scan {
 public:
  Scan(const BinnedMisses& misses, const KnownShapes& known, double noise)
      : counts_(running_sums(misses.counts)),
        weights_(running_sums(misses.weights)),
        totals_(running_sums(misses.totals)),
        squares_(running_sums(misses.squares)),
        noise_(noise) {
    const Index bins = length(misses.counts);
    list_candidates(misses.counts);
    const MatrixIn shapes = known.columns;
    WorkingProblem partial{Vector(bins), misses.weights};
    for (Index i = 0; i < bins; ++i) {
      double& z = partial.response[i];
      z = misses.weights[i] > 0 ? misses.totals[i] / misses.weights[i] : 0;
      for (Index j = 0; j < shapes.columns; ++j) z += shapes(i, j) * known.slopes[j];
    }
    const Ridge ridge =
        solve_ridge(product_sums(Design::of_matrix(shapes), partial), known.penalties);
    directions_.assign(shapes.columns, Vector(bins + 1));
    left_.assign(bins + 1, 0);
    Vector row(shapes.columns);
    for (Index i = 0; i < bins; ++i) {
      double miss = partial.response[i];
      for (Index j = 0; j < shapes.columns; ++j) {
        row[j] = shapes(i, j) * misses.weights[i];
        miss -= shapes(i, j) * ridge.slopes[j];
      }
      left_[i + 1] = left_[i] + misses.weights[i] * miss;
      forward_substitute(ridge.triangle.in(), shapes.columns, row.data());
      for (Index j = 0; j < shapes.columns; ++j) directions_[j][i + 1] = directions_[j][i] + row[j];
    }
    for (const Vector& direction : directions_) discount(direction);
  }

  // The candidate that gains most beyond its price, if that is over `least`.
  const Candidate* best(double least) const {
    const Candidate* found = nullptr;
    for (const Candidate& run : candidates_) {
      if (run.unexplained <= 1e-8 * within(weights_, run)) continue;
      const double total = within(left_, run);
      const double merit = total * total / (run.unexplained * run.noise) - run.price;
      if (merit > least) {
        least = merit;
        found = &run;
      }
    }
    return found;
  }

  Jump admit(const Candidate run) {
    const double height = within(left_, run) / run.unexplained;
    Vector added(left_.size());
    for (Index i = 0; i < length(added); ++i) {
      added[i] = weights_[std::clamp(i, run.begin, run.end)] - weights_[run.begin];
    }
    for (const Vector& direction : directions_) {
      const double overlap = within(direction, run);
      for (Index i = 0; i < length(added); ++i) added[i] -= overlap * direction[i];
    }
    for (Index i = 0; i < length(added); ++i) {
      left_[i] -= height * added[i];
      added[i] /= std::sqrt(run.unexplained);
    }
    discount(added);
    directions_.push_back(std::move(added));
    return {run.begin, run.end, height};
  }

 private:
  static double within(const Vector& sums, const Candidate& run) {
    return sums[run.end] - sums[run.begin];
  }

  void discount(const Vector& direction) {
    for (Candidate& run : candidates_) {
      run.unexplained -= within(direction, run) * within(direction, run);
    }
  }

  // Where the noise is larger than usual, a jump must be too. The bins from `begin` to `end` are
  // measured from their own mean.
  double noise_near(Index begin, Index end) const {
    const Index bins = length(counts_) - 1;
    const Index margin = bins / 16 + 1;
    const Index from = std::max<Index>(begin - margin, 0);
    const Index to = std::min(end + margin, bins);
    const double total = totals_[end] - totals_[begin];
    const double own = end > begin ? total * total / (weights_[end] - weights_[begin]) : 0;
    const double count = std::max(counts_[to] - counts_[from] - 1, 1.0);
    return std::max(noise_, (squares_[to] - squares_[from] - own) / count);
  }

  void list_candidates(Vector repeats) {
    const Index bins = length(repeats);
    for (double& count : repeats) count = std::max(count - 1, 0.0);
    repeats = running_sums(repeats);
    const auto has_enough = [&](Index begin, Index end) {
      return counts_[end] - counts_[begin] >= kEnoughRows ||
             repeats[end] - repeats[begin] >= kEnoughRepeats;
    };
    const auto offer = [&](Index begin, Index end, double rivals) {
      const double weight = weights_[end] - weights_[begin];
      if (weight <= 0 || !has_enough(begin, end) || (end == bins && !has_enough(0, begin))) return;
      const double noise = noise_near(begin, end == bins ? begin : end);
      candidates_.push_back({begin, end, 2 * std::log(rivals), noise, weight});
    };
    const auto places = static_cast<double>(bins);
    for (Index begin = 1; begin < bins; ++begin) {
      offer(begin, bins, places);
      for (const Index run : kRunLengths) {
        if (begin + run < bins) offer(begin, begin + run, places * static_cast<double>(run));
      }
    }
  }

  Vector counts_;
  Vector weights_;
  Vector totals_;
  Vector squares_;
  double noise_;
  std::vector<Candidate> candidates_;
  std::vector<Vector> directions_;
  Vector left_;
};

}  // namespace

BinnedMisses bin_misses(const double* x, const Vector& starts, const double* weights,
                        const Vector& residuals) {
  const Vector zeros(starts.size());
  BinnedMisses sums{zeros, zeros, zeros, zeros};
  for (Index i = 0; i < length(residuals); ++i) {
    if (std::isnan(x[i])) continue;
    const Index bin = knot_below(starts, x[i]);
    sums.counts[bin] += 1;
    sums.weights[bin] += weights[i];
    sums.totals[bin] += weights[i] * residuals[i];
    sums.squares[bin] += weights[i] * residuals[i] * residuals[i];
  }
  return sums;
}

std::vector<Jump> find_jumps(const BinnedMisses& misses, const KnownShapes& known, double noise,
                             double price, Index most) {
  Scan scan(misses, known, noise);
  std::vector<Jump> jumps;
  while (length(jumps) < most) {
    const Candidate* next = scan.best(price - 2 * std::log1p(length(jumps)));
    if (next == nullptr) break;
    jumps.push_back(scan.admit(*next));
  }
  return jumps;
}

}  // namespace whylm
