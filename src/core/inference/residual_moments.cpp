#include "core/inference/residual_moments.h"

#include <cmath>

#include "core/linalg/tile.h"

namespace whylm {
namespace {

// D'Agostino's transformation of the sample skew to a standard normal.
double skew_z(double skew, double n) {
  const double scaled = skew * std::sqrt((n + 1) * (n + 3) / (6 * (n - 2)));
  const double beta =
      3 * (n * n + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9));
  const double w2 = std::sqrt(2 * (beta - 1)) - 1;
  return std::asinh(scaled * std::sqrt((w2 - 1) / 2)) / std::sqrt(std::log(w2) / 2);
}

// Anscombe and Glynn's transformation of the sample kurtosis to a standard normal.
double kurtosis_z(double kurtosis, double n) {
  const double variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) * (n + 1) * (n + 3) * (n + 5));
  const double standard = (kurtosis - 3 * (n - 1) / (n + 1)) / std::sqrt(variance);
  const double skew = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9)) *
                      std::sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)));
  const double a = 6 + 8 / skew * (2 / skew + std::sqrt(1 + 4 / (skew * skew)));
  const double root = std::cbrt((1 - 2 / a) / (1 + standard * std::sqrt(2 / (a - 4))));
  return (1 - 2 / (9 * a) - root) / std::sqrt(2 / (9 * a));
}

// Adds up what add_tile(rows, sums) accumulates over every tile.
template <std::size_t Count, typename AddTile>
std::array<double, Count> sum_tiles(Index rows, AddTile add_tile) {
  using Sums = std::array<double, Count>;
  const auto sum_part = [&](Rows part) {
    Sums sums{};
    for_each_tile(part, [&](Rows tile) { add_tile(tile, sums); });
    return sums;
  };
  return reduce_parts({0, rows}, Count, 0, sum_part, [](Sums& into, const Sums& from) {
    for (std::size_t k = 0; k < Count; ++k) into[k] += from[k];
  });
}

}  // namespace

ResidualMoments describe_residuals(const double* residuals, Index count) {
  const Kernels& kernel = kernels();
  const auto n = static_cast<double>(count);
  const auto [total, squares] = sum_tiles<2>(count, [&](Rows rows, auto& sums) {
    const double* e = residuals + rows.begin;
    sums[0] += kernel.dot(e, 0, ones(), rows.count);
    sums[1] += kernel.dot(e, 0, e, rows.count);
  });

  // Unit scale keeps fourth powers in range.
  const double mean = total / n;
  const double scale = std::sqrt(n / squares);
  const auto [second, third, fourth, steps] = sum_tiles<4>(count, [&](Rows rows, auto& sums) {
    const double* e = residuals + rows.begin;
    std::array<double, kTileRows> z{};
    std::array<double, kTileRows> work{};
    kernel.add_scaled(e, mean, scale, rows.count, z.data());
    kernel.add_product(z.data(), z.data(), rows.count, work.data());
    sums[0] += kernel.dot(z.data(), 0, z.data(), rows.count);
    sums[1] += kernel.dot(work.data(), 0, z.data(), rows.count);
    sums[2] += kernel.dot(work.data(), 0, work.data(), rows.count);
    const Index pairs = std::min(rows.count, count - 1 - rows.begin);
    std::copy_n(e + 1, pairs, work.data());
    kernel.add_scaled(e, 0, -1, pairs, work.data());
    sums[3] += kernel.dot(work.data(), 0, work.data(), pairs);
  });

  ResidualMoments shape{};
  shape.skew = third / n / std::pow(second / n, 1.5);
  shape.kurtosis = fourth * n / (second * second);
  shape.durbin_watson = steps / squares;
  shape.jarque_bera = n / 6 * (std::pow(shape.skew, 2) + std::pow(shape.kurtosis - 3, 2) / 4);
  shape.omnibus =
      count < 8 ? kNotANumber
                : std::pow(skew_z(shape.skew, n), 2) + std::pow(kurtosis_z(shape.kurtosis, n), 2);
  return shape;
}

}  // namespace whylm
