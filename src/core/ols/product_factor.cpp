#include "core/ols/product_factor.h"

#include "core/linalg/cholesky.h"

namespace whylm {
namespace {

// The most that the inverse of the sums, with columns scaled to unit length, may stretch a vector.
// The relative error of any variance is about this times that of a sum, a few units of rounding.
constexpr double kMostInflation = 1000;

bool gains_from_products(const Design& design) {
  constexpr Index kFewestColumns = 48;
  constexpr Index kFewestRows = 10000;
  const Index width = design.width();
  // Reflections skip the columns of one wide factor.
  const auto is_wide = [&](const IndicatorSet& set) { return 4 * length(set.columns) > width; };
  return width >= kFewestColumns && design.rows() >= std::max(kFewestRows, 12 * width) &&
         std::none_of(design.indicator_sets().begin(), design.indicator_sets().end(), is_wide);
}

// Adds to the padded upper triangle `sums`. Stops once a value that is not finite has spoilt it.
void add_products(const Design& design, const double* weights, Rows part, Matrix& sums) {
  const Index width = design.width();
  Tile tile(part.count, width);
  bool finite = true;
  for_each_tile(part, [&](Rows rows) {
    if (!finite) return;
    design.fill_weighted(rows, weights, tile);
    const TileView view = tile.view(rows.count);
    kernels().cross(view, view, sums.column(0), sums.rows(), true);
    for (Index j = 0; j < width; ++j) finite = finite && std::isfinite(sums(j, j));
  });
}

// Power iteration, which approaches the largest stretch from below.
bool inflation_within(const UpdatedCholesky& factor, const Vector& norms, double limit) {
  constexpr Index kSteps = 12;
  const Index width = length(norms);
  Vector x(width);
  for (Index j = 0; j < width; ++j) x[j] = std::sin(static_cast<double>((j + 1) * (j + 1)));
  double stretch = std::sqrt(kernels().dot(x.data(), 0, x.data(), width));
  for (Index step = 0; step < kSteps; ++step) {
    checkpoint();
    for (Index j = 0; j < width; ++j) x[j] *= norms[j] / stretch;
    factor.solve(x.data());
    kernels().multiply(norms.data(), width, x.data());
    stretch = std::sqrt(kernels().dot(x.data(), 0, x.data(), width));
    if (!(stretch <= limit)) return false;
  }
  return true;
}

// Factorises the total of the parts' sums, and tells whether its inflation is within `limit`.
bool factorise_within(const std::vector<Matrix>& sums, Index width, double limit,
                      UpdatedCholesky& factor) {
  const auto total = [&](Index i, Index j) {
    double value = 0;
    for (const Matrix& part : sums) value += part(i, j);
    return value;
  };
  Vector norms(width);
  for (Index j = 0; j < width; ++j) {
    norms[j] = std::sqrt(total(j, j));
    // Beyond these, products may have underflowed or may yet overflow.
    if (!(norms[j] > 1e-120 && norms[j] < 1e120)) return false;
  }
  factor.clear();
  factor.extend(width, total);
  return inflation_within(factor, norms, limit);
}

}  // namespace

// The first rows of each part go first, as a sample that spares most ill-conditioned designs from
// paying for both methods. Only the test on all the rows vouches for the result.
Matrix factor_from_products(const Design& design, const double* weights) {
  if (!gains_from_products(design)) return {};
  const Index width = design.width();
  const std::vector<Rows> parts = split_rows(design.all_rows(), width);
  const Index head = std::max(kTileRows, round_up(2 * width / length(parts), kRowPadding));
  const auto sampled = static_cast<double>(head * length(parts));
  const auto columns = static_cast<double>(width);
  std::vector<Matrix> sums(parts.size());
  UpdatedCholesky factor(width);

  parallel_for(length(parts), sampled * columns * columns, [&](Index k) {
    sums[k] = Matrix(round_up(width, kColumnPadding), round_up(width, kColumnPadding));
    add_products(design, weights, {parts[k].begin, head}, sums[k]);
  });
  // Columns look more dependent in few rows, by this ratio on average.
  const double allowance = sampled / (sampled - columns);
  if (!factorise_within(sums, width, allowance * kMostInflation, factor)) return {};

  parallel_for(length(parts), static_cast<double>(design.rows()) * columns * columns, [&](Index k) {
    add_products(design, weights, {parts[k].begin + head, parts[k].count - head}, sums[k]);
  });
  return factorise_within(sums, width, kMostInflation, factor) ? factor.triangle() : Matrix();
}

}  // namespace whylm
