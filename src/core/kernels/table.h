// The kernels, written once. Each instruction set includes this file in an unnamed namespace,
// after defining WHYLM_TARGET, Vec and its arithmetic, and kBlockWidth: how many columns of four
// accumulators fit in its registers. sum() adds a vector's lanes, and sums() those of each of two
// or kBlockWidth vectors.
//
// No library template may be used from here on, because one template compiled for two targets
// breaks the one-definition rule.

#define WHYLM_INLINE WHYLM_TARGET inline __attribute__((always_inline))
#define WHYLM_UNROLL _Pragma("GCC unroll 8")

constexpr Index kLanes = sizeof(Vec) / sizeof(double);

WHYLM_INLINE Vec load(const double* from) {
  Vec v;
  __builtin_memcpy(&v, from, sizeof(Vec));
  return v;
}

WHYLM_INLINE void store(Vec v, double* to) { __builtin_memcpy(to, &v, sizeof(Vec)); }

WHYLM_INLINE double* column_of(TileView tile, Index j) { return tile.data + j * tile.stride; }

WHYLM_INLINE Index smaller(Index a, Index b) { return a < b ? a : b; }

// One tile of a wide model is seconds of work. A narrow one never stops to look.
WHYLM_INLINE void between_panels(Index column) {
  if (__builtin_expect(column % 256 == 252, 0)) checkpoint();
}

// clang-format off
#include "core/kernels/vectors.h"
#include "core/kernels/lanes.h"
#include "core/kernels/blocks.h"
#include "core/kernels/householder.h"
#include "core/kernels/compensated.h"
#include "core/kernels/likelihood.h"
// clang-format on

constexpr Kernels kTable = {kName,
                            fold,
                            cross,
                            combine,
                            solve,
                            subtract,
                            multiply,
                            add_scaled,
                            add_scaled_four,
                            add_product,
                            dot,
                            dots,
                            rotate,
                            extent,
                            gather_lanes,
                            scatter_lanes,
                            add_scaled_compensated,
                            dot_compensated,
                            logistic_terms,
                            poisson_terms};
