#include "core/debug/slices.h"

#include <array>
#include <cmath>
#include <numeric>

#include "core/kernels/kernels.h"
#include "core/platform/parallel.h"

namespace whylm {
namespace {

using Rule = std::vector<Condition>;
using Test = Condition::Test;

constexpr Index kBeamWidth = 5;
constexpr Index kMostSeeds = 40;
constexpr double kChargePerCondition = 0.5;

struct Totals {
  double score = 0;
  double variance = 0;
  double weight = 0;
  double rows = 0;

  Totals operator+(const Totals& other) const {
    return {score + other.score, variance + other.variance, weight + other.weight,
            rows + other.rows};
  }
  Totals operator-(const Totals& other) const {
    return {score - other.score, variance - other.variance, weight - other.weight,
            rows - other.rows};
  }
};

struct Candidate {
  Rule rule;
  double promise;
  Index rows;
};

void keep_best(std::vector<Candidate>& candidates, Index count) {
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.promise > b.promise; });
  candidates.resize(std::min(count, length(candidates)));
}

// Coarse conditions to start from whatever their own scores. Residuals sum to zero over each level
// of a factor in the model, so a missing interaction shows only at the second condition.
std::vector<Rule> seed_rules(const BinnedVariables& variables) {
  std::vector<Rule> seeds;
  for (Index v = 0; v < variables.count && length(seeds) < kMostSeeds; ++v) {
    const int size = variables.sizes[v];
    if (variables.ordered[v]) {
      seeds.push_back({{v, Test::kAtMost, size / 2}});
      seeds.push_back({{v, Test::kAbove, size / 2}});
    }
    for (int bin = 1; !variables.ordered[v] && bin <= std::min(size, 6); ++bin) {
      seeds.push_back({{v, Test::kIs, bin}});
    }
  }
  return seeds;
}

class Search {
 public:
  Search(const BinnedVariables& variables, const ScoreModel& model, const SearchLimits& limits,
         const double* scores)
      : variables_(variables), model_(model), limits_(limits), scores_(scores) {
    for (Index i = 0; i < variables.rows; ++i) all_ = all_ + totals_of(i);
  }

  Slice run() {
    if (!model_.in_sample) consider({});
    std::vector<Candidate> beam = extend({});
    for (Index depth = 1;; ++depth) {
      std::vector<Rule> parents = depth == 1 ? seed_rules(variables_) : std::vector<Rule>();
      consider_best(beam);
      keep_best(beam, kBeamWidth);
      if (depth == limits_.most_conditions) break;
      for (const Candidate& candidate : beam) parents.push_back(candidate.rule);
      beam.clear();
      for (const Rule& parent : parents) {
        for (Candidate& child : extend(parent)) beam.push_back(std::move(child));
      }
    }
    refine();
    return best_;
  }

 private:
  Totals totals_of(Index i) const {
    return {scores_[i], model_.weights[i] * model_.variances[i], model_.weights[i], 1};
  }

  std::vector<int> rows_of(const Rule& rule) const {
    std::vector<int> rows(variables_.rows);
    std::iota(rows.begin(), rows.end(), 0);
    for (const Condition& condition : rule) {
      std::array<int, kMostBins> holds{};
      for (int bin = 0; bin < kMostBins; ++bin) holds[bin] = static_cast<int>(condition.holds(bin));
      Index kept = 0;
      for (const int i : rows) {
        rows[kept] = i;
        kept += holds[variables_.bins[i * variables_.count + condition.variable]];
      }
      rows.resize(kept);
    }
    return rows;
  }

  double size_of(double z) const { return limits_.one_sided ? z : std::abs(z); }

  // The signed square of z as if the model had only an intercept: cheap, and near enough to rank.
  double promise(const Totals& slice) const {
    const double equal = slice.weight * all_.variance / all_.weight;
    const double outside = model_.in_sample ? 1 - slice.weight / all_.weight : 1;
    return size_of(slice.score) * std::abs(slice.score) /
           (std::max(slice.variance, equal) * outside);
  }

  // The most promising further condition on each variable.
  std::vector<Candidate> extend(const Rule& parent) const {
    checkpoint();
    const std::vector<int> rows = rows_of(parent);
    std::vector<std::array<Totals, kMostBins>> histograms(variables_.count);
    for (const int i : rows) {
      const Totals row = totals_of(i);
      const std::uint8_t* bins = &variables_.bins[i * variables_.count];
      for (Index v = 0; v < variables_.count; ++v)
        histograms[v][bins[v]] = histograms[v][bins[v]] + row;
    }
    // A rule that is too large to report is of use only to build on.
    const Index most_rows =
        length(parent) + 1 < limits_.most_conditions ? variables_.rows : limits_.most_rows;
    std::vector<Candidate> children;
    for (Index v = 0; v < variables_.count; ++v) {
      Candidate best{parent, -kInfinity, 0};
      best.rule.emplace_back();
      const auto offer = [&](Test test, int bin, const Totals& slice) {
        const auto count = static_cast<Index>(slice.rows);
        if (count < limits_.fewest_rows || count > most_rows || count == length(rows)) return;
        // A slice and its complement tie, and the one that may be reported should win.
        const double value = promise(slice) - (count > limits_.most_rows ? 1e-6 : 0);
        if (!(value > best.promise)) return;
        best.rule.back() = {v, test, bin};
        best.promise = value;
        best.rows = count;
      };
      const auto& histogram = histograms[v];
      const int size = variables_.sizes[v];
      const Totals known = std::accumulate(&histogram[1], &histogram[1] + size, Totals());
      offer(Test::kIs, 0, histogram[0]);
      Totals below;
      for (int bin = 1; bin <= size; ++bin) {
        below = below + histogram[bin];
        if (!variables_.ordered[v]) {
          offer(Test::kIs, bin, histogram[bin]);
          if (size > 2) offer(Test::kIsNot, bin, known - histogram[bin]);
        } else if (bin < size) {
          offer(Test::kAtMost, bin, below);
          offer(Test::kAbove, bin, known - below);
        }
      }
      if (best.rows > 0) children.push_back(std::move(best));
    }
    return children;
  }

  void consider_best(std::vector<Candidate> candidates) {
    const auto too_large = [&](const Candidate& c) { return c.rows > limits_.most_rows; };
    candidates.erase(std::remove_if(candidates.begin(), candidates.end(), too_large),
                     candidates.end());
    keep_best(candidates, kBeamWidth);
    for (const Candidate& candidate : candidates) consider(candidate.rule);
  }

  // Computes a rule's exact z, and keeps the rule if it is the best so far.
  void consider(const Rule& rule) {
    const Kernels& kernel = kernels();
    const Index rank = model_.basis.rows;
    Totals slice;
    Vector along(rank);
    Vector variance_along(rank);
    for (const int i : rows_of(rule)) {
      slice = slice + totals_of(i);
      const double* q = model_.basis.column(i);
      kernel.add_scaled(q, 0, 1, rank, along.data());
      kernel.add_scaled(q, 0, model_.variances[i], rank, variance_along.data());
    }
    double fit_variance = 0;
    for (Index k = 0; k < rank; ++k) {
      fit_variance += along[k] * kernel.dot(model_.meat.column(k), 0, along.data(), rank);
    }
    const double pooled = all_.variance / all_.weight;
    double variance = std::max(slice.variance, pooled * slice.weight) + fit_variance;
    if (model_.in_sample) {
      const double unexplained = slice.weight - kernel.dot(along.data(), 0, along.data(), rank);
      if (unexplained < 1e-6 * slice.weight) return;
      const double overlap = kernel.dot(along.data(), 0, variance_along.data(), rank);
      variance = std::max(slice.variance - 2 * overlap + fit_variance, pooled * unexplained);
    }
    const double z = slice.score / std::sqrt(variance);
    // Of rules that say the same, such as the cells of one interaction, the smallest wins.
    const double merit = size_of(z) - 1e-6 * slice.rows / all_.rows -
                         kChargePerCondition * static_cast<double>(length(rule) - 1);
    if (merit > best_.merit) best_ = {rule, z, merit};
  }

  // Tries dropping or replacing each condition of the best rule, which also moves thresholds.
  void refine() {
    for (int round = 0; round < 3 && length(best_.conditions) > 1; ++round) {
      const Slice start = best_;
      for (Index k = 0; k < length(start.conditions); ++k) {
        Rule shorter = start.conditions;
        shorter.erase(shorter.begin() + k);
        std::vector<Candidate> options = extend(shorter);
        keep_best(options, 2);
        options.push_back({shorter, 0, length(rows_of(shorter))});
        consider_best(options);
      }
      if (best_.merit == start.merit) return;
    }
  }

  const BinnedVariables& variables_;
  const ScoreModel& model_;
  const SearchLimits& limits_;
  const double* scores_;
  Totals all_;
  Slice best_;
};

}  // namespace

bool Condition::holds(int value) const {
  if (test == Test::kIs) return value == bin;
  if (value == 0) return false;
  return test == Test::kIsNot ? value != bin : (value <= bin) == (test == Test::kAtMost);
}

std::vector<Slice> search_slices(const BinnedVariables& variables, const ScoreModel& model,
                                 const SearchLimits& limits, MatrixIn scores) {
  std::vector<Slice> found(scores.columns);
  const auto operations = 30 * static_cast<double>(scores.rows * scores.columns * variables.count);
  parallel_for(scores.columns, operations, [&](Index k) {
    found[k] = Search(variables, model, limits, scores.column(k)).run();
  });
  return found;
}

}  // namespace whylm
