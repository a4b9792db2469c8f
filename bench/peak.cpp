// The processor's peak: independent multiply-adds on the widest registers, on every thread.
#include <Rcpp.h>

#include <thread>

using Wide = double __attribute__((vector_size(64)));
using Narrow = double __attribute__((vector_size(32)));

// Returns the operations done. A vector wider than the registers would spill to memory.
template <typename Vec>
[[gnu::always_inline]] inline double spin(long steps) {
  Vec sums[12];
  for (int i = 0; i < 12; ++i) sums[i] = Vec{} + static_cast<double>(i + steps);
  for (long step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (int i = 0; i < 12; ++i) sums[i] = sums[i] * 0.5 + 1;
  }
  // Each sum ends at two.
  double total = 0;
  for (const Vec& sum : sums) {
    for (size_t lane = 0; lane < sizeof(Vec) / sizeof(double); ++lane) total += sum[lane];
  }
  return total * static_cast<double>(steps);
}

__attribute__((target("avx512f"))) double spin_avx512(long steps) { return spin<Wide>(steps); }
__attribute__((target("avx2,fma"))) double spin_avx2(long steps) { return spin<Narrow>(steps); }

// [[Rcpp::export]]
double spin_threads(int threads, double steps) {
  const auto widest = __builtin_cpu_supports("avx512f") ? spin_avx512 : spin_avx2;
  std::vector<std::thread> team;
  std::vector<double> operations(threads);
  for (int t = 0; t < threads; ++t) team.emplace_back([&, t] { operations[t] = widest(steps); });
  for (std::thread& thread : team) thread.join();
  return operations[0] * threads;
}
