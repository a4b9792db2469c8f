#include "core/kernels/kernels.h"

#ifdef WHYLM_HAS_AVX_KERNELS
#include <immintrin.h>

#define WHYLM_TARGET __attribute__((target("avx2,fma")))

namespace whylm {
namespace {

using Vec = double __attribute__((vector_size(32)));
constexpr int kBlockWidth = 2;
constexpr const char* kName = "avx2";

WHYLM_TARGET inline Vec broadcast(double x) { return _mm256_set1_pd(x); }
WHYLM_TARGET inline Vec multiply_add(Vec a, Vec b, Vec c) { return _mm256_fmadd_pd(a, b, c); }
WHYLM_TARGET inline Vec product_error(Vec a, Vec b, Vec product) {
  return _mm256_fmsub_pd(a, b, product);
}
WHYLM_TARGET inline Vec larger(Vec a, Vec b) { return _mm256_max_pd(a, b); }
WHYLM_TARGET inline double sum(Vec v) {
  const __m128d half = _mm256_castpd256_pd128(v) + _mm256_extractf128_pd(v, 1);
  return half[0] + half[1];
}
WHYLM_TARGET inline __m128d sums(const Vec (&v)[2]) {
  const __m256d neighbours = _mm256_hadd_pd(v[0], v[1]);
  return _mm256_castpd256_pd128(neighbours) + _mm256_extractf128_pd(neighbours, 1);
}

#include "core/kernels/table.h"

}  // namespace

const Kernels& avx2_kernels() { return kTable; }

}  // namespace whylm
#endif
