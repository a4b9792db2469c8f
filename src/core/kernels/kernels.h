#pragma once

#include <string>
#include <vector>

#include "core/platform/machine.h"
#include "core/platform/parallel.h"
#include "core/platform/types.h"

namespace whylm {

// Tile kernels need dimensions padded with zeros to these multiples.
constexpr Index kRowPadding = 32;
constexpr Index kColumnPadding = 4;

// The kernel `dots` is fastest on a multiple of this many vectors.
constexpr Index kDotsTogether = 5;

// Finding a sparse column's rows costs more than the arithmetic on them, so this many vectors that
// share a cache line come almost free.
constexpr Index kMostLanes = 8;

// values[k] in row rows[k], for k < size.
struct SparseRun {
  const int* rows;
  const double* values;
  Index size;
};

// A column-major block with padded dimensions.
struct TileView {
  double* data;
  Index stride;
  Index rows;
  Index columns;
};

// Writes each column of a tile just before a fold first reads it, so that it is still in the
// first-level cache.
class TileFeed {
 public:
  virtual ~TileFeed() = default;
  virtual void fill(Index j) = 0;
  // Entry j is memory that a later column will be filled from. The fold fetches as many rows from
  // it while it works on column j.
  virtual const double* const* upcoming() const = 0;
};

// An unevaluated sum of two doubles, which carries about 32 digits.
struct Compensated {
  double high = 0;
  double low = 0;
};

// scale * (values - shift)
struct Scaled {
  const double* values;
  double shift;
  double scale;
};

struct Extent {
  double largest;  // of the absolute values
  bool finite;
};

// A mean or a probability is never taken nearer to zero than exp(-kFarthestLog), so that weights
// stay positive and working residuals can be squared.
constexpr double kFarthestLog = 230;

// Each row's mean and deviance, and the slope and curvature of -deviance / 2 in its linear
// predictor.
struct RowTerms {
  double* mean;
  double* deviance;
  double* score;
  double* weight;
};

// The hot loops, compiled once per instruction set. Those on tiles pass checkpoints, so may throw.
struct Kernels {
  const char* name;

  // Replaces the row-major upper triangle r by the factor of [r; tile], and destroys the tile.
  // Columns of the tile outside [first, width) must be zero. `feed` is null for a filled tile.
  void (*fold)(double* r, TileView tile, Index first, Index width, TileFeed* feed);
  // out += a'b. With `upper`, blocks wholly below the diagonal are skipped.
  void (*cross)(TileView a, TileView b, double* out, Index out_stride, bool upper);
  // out = a b, where b has `depth` rows and out.columns columns.
  void (*combine)(TileView a, const double* b, Index b_stride, Index depth, TileView out);
  // tile = tile r^-1 for a padded column-major upper triangle r. Columns before `first` are zero.
  void (*solve)(TileView tile, const double* r, Index r_stride, Index first);

  // The rest take any length.
  void (*subtract)(const double* x, double shift, Index n, double* out);
  void (*multiply)(const double* x, Index n, double* out);
  // out += scale * (x - shift)
  void (*add_scaled)(const double* x, double shift, double scale, Index n, double* out);
  // The same bits as four calls of add_scaled, in one pass over `out`.
  void (*add_scaled_four)(const Scaled* terms, Index n, double* out);
  // out += x * y
  void (*add_product)(const double* x, const double* y, Index n, double* out);
  // The sum of (x - shift) * y
  double (*dot)(const double* x, double shift, const double* y, Index n);
  // out[k] += that sum for each of `count` vectors y, `stride` apart. It reads x once from memory.
  void (*dots)(const double* x, double shift, const double* y, Index stride, Index count, Index n,
               double* out);
  // (x, y) = (cosine x + sine y, cosine y - sine x)
  void (*rotate)(double cosine, double sine, Index n, double* x, double* y);
  Extent (*extent)(const double* x, Index n);

  // `lines` has kMostLanes values for each row. out[s] is the product of x with lane s.
  void (*gather_lanes)(SparseRun x, const double* lines, double* out);
  // Lane s += amounts[s] * x * weights. Null weights are all one.
  void (*scatter_lanes)(SparseRun x, const double* weights, const double* amounts, double* lines);

  // These two need n padded to kRowPadding. (high, low) += scale * x
  void (*add_scaled_compensated)(const double* x, Compensated scale, Index n, double* high,
                                 double* low);
  Compensated (*dot_compensated)(const double* x, const double* high, const double* low, Index n);

  // So do these: the binomial family with the logit link, and the Poisson with the log.
  void (*logistic_terms)(const double* eta, const double* y, Index n, RowTerms out);
  void (*poisson_terms)(const double* eta, const double* y, Index n, RowTerms out);
};

const Kernels& portable_kernels();
#ifdef WHYLM_HAS_AVX_KERNELS
const Kernels& avx2_kernels();
const Kernels& avx512_kernels();
#endif

// Those that this processor can run, fastest first.
const std::vector<const Kernels*>& available_kernels();

// An empty name selects the fastest.
void select_kernels(const std::string& name);
const Kernels& kernels();

}  // namespace whylm
