#include "core/linalg/factor.h"

#include <cmath>

namespace whylm {
namespace {

// A design's rows, less the means of their level, times the square roots of their weights.
class DesignFeed final : public TileFeed {
 public:
  DesignFeed(const Design& design, const double* weights, LevelMeans levels, Tile& tile)
      : design_(design),
        weights_(weights),
        levels_(levels),
        tile_(tile),
        upcoming_(design.width()) {}

  void move_to(Rows rows) {
    constexpr Index kColumnsAhead = 8;
    rows_ = rows;
    design_.fill_indicators(rows, tile_);
    if (weights_ != nullptr) roots_ = weight_roots(weights_, rows);
    const Index width = design_.width();
    const bool has_next = rows.begin + 2 * kTileRows <= design_.rows();
    for (Index j = 0; j < width; ++j) {
      const Index later = j + std::min(kColumnsAhead, width);
      const Column& column = design_.column(later < width ? later : later - width);
      upcoming_[j] = has_next && column.is(Part::Kind::kReal)
                         ? column.parts.front().values + (later < width ? rows.begin : rows.end())
                         : tile_.column(j);
    }
  }

  void fill(Index j) override {
    double* values = tile_.column(j);
    if (!design_.column(j).is_plain_indicator()) design_.column(j).fill(rows_, values);
    if (levels_.codes != nullptr) {
      const int* codes = levels_.codes + rows_.begin;
      const double* means = levels_.means.column(j);
      for (Index i = 0; i < rows_.count; ++i) values[i] -= means[codes[i] - 1];
    }
    if (weights_ != nullptr) kernels().multiply(roots_.data(), rows_.count, values);
  }

  const double* const* upcoming() const override { return upcoming_.data(); }

 private:
  const Design& design_;
  const double* weights_;
  LevelMeans levels_;
  Tile& tile_;
  Rows rows_;
  std::array<double, kTileRows> roots_{};
  std::vector<const double*> upcoming_;
};

}  // namespace

TriangularFactor::TriangularFactor(Index width)
    : width_(width), stride_(round_up(width, kColumnPadding)), entries_(stride_ * stride_) {}

TriangularFactor::TriangularFactor(MatrixIn upper) : TriangularFactor(upper.columns) {
  for (Index j = 0; j < width_; ++j) {
    checkpoint_at(j);
    for (Index i = 0; i <= j; ++i) row(i)[j] = upper(i, j);
  }
}

void TriangularFactor::merge(const TriangularFactor& other) {
  constexpr Index kBandRows = 128;  // Short bands skip more of the triangle's zeros.
  Tile tile(std::min(width_, kBandRows), width_);
  for (Index begin = 0; begin < width_; begin += kBandRows) {
    checkpoint();
    const Index count = std::min(kBandRows, width_ - begin);
    for (Index j = begin; j < width_; ++j) {
      for (Index i = 0; i < count; ++i) tile.column(j)[i] = other.row(begin + i)[j];
    }
    kernels().fold(row(0), tile.view(count), begin, width_, nullptr);
  }
}

void TriangularFactor::eliminate(Index j) {
  double* spare = row(j);
  for (Index k = j + 1; k < width_; ++k) {
    if (spare[k] == 0) continue;
    const double norm = std::hypot(row(k)[k], spare[k]);
    kernels().rotate(row(k)[k] / norm, spare[k] / norm, width_ - k, row(k) + k, spare + k);
    spare[k] = 0;
  }
}

void TriangularFactor::copy_to(MatrixOut upper) const {
  for (Index j = 0; j < width_; ++j) {
    checkpoint_at(j);
    for (Index i = 0; i <= j; ++i) upper(i, j) = row(i)[j];
    std::fill(upper.column(j) + j + 1, upper.column(j) + width_, 0.0);
  }
}

TriangularFactor factorise_rows(const Design& design, const double* weights, LevelMeans levels) {
  const Index width = design.width();
  const auto factorise_part = [&](Rows part) {
    TriangularFactor factor(width);
    Tile tile(part.count, width);
    DesignFeed feed(design, weights, levels, tile);
    for_each_tile(part, [&](Rows rows) {
      // A value that is not finite has spoilt the factor for good.
      if (width > 0 && !std::isfinite(factor.row(width - 1)[width - 1])) return;
      feed.move_to(rows);
      factor.fold(tile.view(rows.count), &feed);
    });
    return factor;
  };
  return reduce_parts(design.all_rows(), width * width, width, factorise_part,
                      std::mem_fn(&TriangularFactor::merge));
}

}  // namespace whylm
