// The processor's peak: independent multiply-adds on the widest registers, on every thread.
#include <Rcpp.h>

#include <thread>

using Vec = double __attribute__((vector_size(64)));

__attribute__((target_clones("avx512f", "fma", "default"))) double spin(long steps) {
  Vec sums[12];
  for (int i = 0; i < 12; ++i) sums[i] = Vec{} + static_cast<double>(i + steps);
  for (long step = 0; step < steps; ++step) {
#pragma GCC unroll 12
    for (int i = 0; i < 12; ++i) sums[i] = sums[i] * 0.5 + 1;
  }
  double total = 0;
  for (const Vec& sum : sums) {
    for (int lane = 0; lane < 8; ++lane) total += sum[lane];
  }
  return total;
}

// [[Rcpp::export]]
double spin_threads(int threads, double steps) {
  std::vector<std::thread> team;
  std::vector<double> totals(threads);
  for (int t = 0; t < threads; ++t) team.emplace_back([&, t] { totals[t] = spin(steps); });
  for (std::thread& thread : team) thread.join();
  return totals[0];
}
