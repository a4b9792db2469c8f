#include <cmath>

#include "core/kernels/kernels.h"

#define WHYLM_TARGET

namespace whylm {
namespace {

using Vec = double __attribute__((vector_size(16)));
constexpr int kBlockWidth = 2;
constexpr const char* kName = "portable";

inline Vec broadcast(double x) { return Vec{x, x}; }
inline Vec multiply_add(Vec a, Vec b, Vec c) { return a * b + c; }
inline Vec product_error(Vec a, Vec b, Vec product) {
  return Vec{std::fma(a[0], b[0], -product[0]), std::fma(a[1], b[1], -product[1])};
}
inline Vec larger(Vec a, Vec b) {
  return Vec{a[0] > b[0] ? a[0] : b[0], a[1] > b[1] ? a[1] : b[1]};
}
inline double sum(Vec v) { return v[0] + v[1]; }
inline Vec sums(const Vec (&v)[2]) { return Vec{sum(v[0]), sum(v[1])}; }

#include "core/kernels/table.h"

}  // namespace

const Kernels& portable_kernels() { return kTable; }

}  // namespace whylm
