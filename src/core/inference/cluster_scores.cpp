#include "core/inference/cluster_scores.h"

namespace whylm {
namespace {

using Pair = double __attribute__((vector_size(16)));
constexpr Index kLinePairs = 4;

// The scores of the groups from `first`. Those of one group lie together, since rows come in any
// order and finding a group costs more than adding to it.
class ScoreTable {
 public:
  ScoreTable(const Design& design, MatrixIn residuals, Index first, Index count, MatrixOut out)
      : design_(design),
        residuals_(residuals),
        out_(out),
        first_(first),
        stride_(round_up(length(design.dense_columns()) - 1, 2)),
        sums_(stride_ * residuals.columns, count),
        by_row_(stride_, kTileRows),
        values_(kTileRows, residuals.columns) {
    for (Index j = 0; j < design.width(); ++j) {
      if (j % (2 * kLinePairs) != 0 && j + 1 < design.width()) continue;
      const std::vector<LevelEffect>& own = design.column(j).absorbed;
      effects_.insert(effects_.end(), own.begin(), own.end());
    }
  }

  // Meanwhile it fetches the absorbed effects of the `next` rows.
  void add(Rows rows, Rows next, const int* codes, const double* weights) {
    constexpr Index kAhead = 8;
    read(rows);
    const Index pairs = stride_ / 2;
    const auto sums_of = [&](Index i) {
      return reinterpret_cast<Pair*>(sums_.column(codes[rows[i]] - 1 - first_));
    };
    for (Index i = 0; i < rows.count; ++i) {
      if (i < next.count) fetch_effects(next[i]);
      const Pair* later = sums_of(std::min(i + kAhead, rows.count - 1));
      for (Index p = 0; p < pairs * values_.columns(); p += kLinePairs)
        __builtin_prefetch(later + p);
      const auto* x = reinterpret_cast<const Pair*>(by_row_.column(i));
      Pair* sums = sums_of(i);
      for (Index r = 0; r < values_.columns(); ++r, sums += pairs) {
        const double score = values_(i, r) * (weights != nullptr ? weights[rows[i]] : 1);
        for (Index p = 0; p < pairs; ++p) sums[p] += x[p] * score;
        values_(i, r) = score;
      }
    }
    add_indicators(rows, codes);
  }

  void write_dense() const {
    const Indices& dense = design_.dense_columns();
    for_each_tile({0, sums_.columns()}, [&](Rows groups) {
      for (Index r = 0; r < values_.columns(); ++r) {
        for (Index k = 0; k + 1 < length(dense); ++k) {
          double* out = column_of(dense[k], r) + first_;
          for (Index g = groups.begin; g < groups.end(); ++g) out[g] = sums_(r * stride_ + k, g);
        }
      }
    });
  }

 private:
  double* column_of(Index j, Index r) const { return out_.column(r * (design_.width() - 1) + j); }

  // A row has one indicator of each factor, so those go straight to the result.
  void add_indicators(Rows rows, const int* codes) const {
    for (const IndicatorSet& set : design_.indicator_sets()) {
      for (Index i = 0; i < rows.count; ++i) {
        const Index j = set.column_at(rows[i]);
        for (Index r = 0; j >= 0 && r < values_.columns(); ++r)
          column_of(j, r)[codes[rows[i]] - 1] += values_(i, r);
      }
    }
  }

  void fetch_effects(Index row) const {
    for (const LevelEffect effect : effects_) {
      __builtin_prefetch(effect.values + (effect.codes[row] - 1) * effect.stride, 0, 2);
    }
  }

  void read(Rows rows) {
    std::fill_n(values_.column(0), kTileRows * values_.columns(), 0.0);
    std::array<double, kTileRows> x;
    for (Index k = 0; k < length(design_.dense_columns()); ++k) {
      const Index j = design_.dense_columns()[k];
      design_.column(j).fill(rows, x.data());
      for (Index r = 0; r < values_.columns(); ++r) {
        kernels().add_scaled(x.data(), 0, residuals_(j, r), rows.count, values_.column(r));
      }
      for (Index i = 0; j + 1 < design_.width() && i < rows.count; ++i) by_row_(k, i) = x[i];
    }
    for (const IndicatorSet& set : design_.indicator_sets()) {
      for (Index i = 0; i < rows.count; ++i) {
        const Index j = set.column_at(rows[i]);
        for (Index r = 0; j >= 0 && r < values_.columns(); ++r) values_(i, r) += residuals_(j, r);
      }
    }
  }

  const Design& design_;
  MatrixIn residuals_;
  MatrixOut out_;
  Index first_;
  Index stride_;
  Matrix sums_;
  Matrix by_row_;
  Matrix values_;                     // of the residuals, and then times the weights
  std::vector<LevelEffect> effects_;  // one in each cache line
};

}  // namespace

// Each task takes some of the groups, and adds their rows in order.
void cluster_scores(const Design& design, MatrixIn residuals, Groups groups, const double* weights,
                    MatrixOut out) {
  constexpr Index kTasks = 4;
  for (const IndicatorSet& set : design.indicator_sets()) {
    for (const Index j : set.columns) {
      for (Index k = j; k < out.columns; k += design.width() - 1)
        std::fill_n(out.column(k), out.rows, 0.0);
    }
  }
  parallel_for(kTasks, static_cast<double>(design.rows() * out.columns), [&](Index task) {
    const Index first = groups.count * task / kTasks;
    const Index count = groups.count * (task + 1) / kTasks - first;
    ScoreTable table(design, residuals, first, count, out);
    std::vector<int> own(design.rows() + 1);
    Index found = 0;
    for (Index row = 0; row < design.rows(); ++row) {
      const Index g = groups.codes[row] - 1 - first;
      own[found] = static_cast<int>(row);
      found += static_cast<Index>(g >= 0) & static_cast<Index>(g < count);
    }
    for_each_tile({0, found, own.data()}, [&](Rows rows) {
      table.add(rows, {rows.end(), std::min(kTileRows, found - rows.end()), own.data()},
                groups.codes, weights);
    });
    table.write_dense();
  });
}

}  // namespace whylm
