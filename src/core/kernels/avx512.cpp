#include "core/kernels/kernels.h"

#ifdef WHYLM_HAS_AVX_KERNELS
#include <immintrin.h>

#define WHYLM_TARGET __attribute__((target("avx512f,avx2,fma")))

namespace whylm {
namespace {

using Vec = double __attribute__((vector_size(64)));
constexpr int kBlockWidth = 4;
constexpr const char* kName = "avx512";

// The masked intrinsics stand in for plain ones that trip -Wuninitialized in GCC 12.
constexpr __mmask8 kAllLanes = 0xFF;

WHYLM_TARGET inline Vec broadcast(double x) { return _mm512_set1_pd(x); }
WHYLM_TARGET inline Vec multiply_add(Vec a, Vec b, Vec c) { return _mm512_fmadd_pd(a, b, c); }
WHYLM_TARGET inline Vec product_error(Vec a, Vec b, Vec product) {
  return _mm512_fmsub_pd(a, b, product);
}
WHYLM_TARGET inline Vec larger(Vec a, Vec b) { return _mm512_maskz_max_pd(kAllLanes, a, b); }
WHYLM_TARGET inline __m256d add_halves(Vec v) {
  return _mm512_maskz_extractf64x4_pd(kAllLanes, v, 0) +
         _mm512_maskz_extractf64x4_pd(kAllLanes, v, 1);
}
WHYLM_TARGET inline __m128d add_quarters(Vec v) {
  const __m256d half = add_halves(v);
  return _mm256_castpd256_pd128(half) + _mm256_extractf128_pd(half, 1);
}
// The sums of neighbouring lanes, of a and b in turn.
WHYLM_TARGET inline Vec add_neighbours(Vec a, Vec b) {
  return _mm512_maskz_unpacklo_pd(kAllLanes, a, b) + _mm512_maskz_unpackhi_pd(kAllLanes, a, b);
}
WHYLM_TARGET inline double sum(Vec v) {
  const __m128d quarter = add_quarters(v);
  return quarter[0] + quarter[1];
}
WHYLM_TARGET inline __m128d sums(const Vec (&v)[2]) {
  return add_quarters(add_neighbours(v[0], v[1]));
}
WHYLM_TARGET inline __m256d sums(const Vec (&v)[4]) {
  const __m256d first = add_halves(add_neighbours(v[0], v[1]));
  const __m256d second = add_halves(add_neighbours(v[2], v[3]));
  return _mm256_permute2f128_pd(first, second, 0x21) + _mm256_blend_pd(first, second, 0xC);
}

#include "core/kernels/table.h"

}  // namespace

const Kernels& avx512_kernels() { return kTable; }

}  // namespace whylm
#endif
