#include "core/lasso/residual_lanes.h"

#include <cstring>

namespace whylm {
namespace {

constexpr Index kWide = kMostLanes / 2;

SparseRun run_of(const Part& part) { return {part.codes, part.values, part.size}; }

}  // namespace

ResidualLanes::ResidualLanes(const Moments& moments, Index lanes)
    : moments_(moments),
      rows_(*moments.rows()),
      is_narrow_(lanes <= 2),
      lines_(is_narrow_ ? 2 : kMostLanes, rows_.count()),
      values_(reinterpret_cast<Pair*>(lines_.column(0))) {
  const Vector& weights = rows_.weights;
  if (std::equal(weights.begin() + 1, weights.end(), weights.begin())) same_weight_ = weights[0];
}

// Calls visit(row, its residuals, the column's value there).
template <Index Pairs, typename Visit>
[[gnu::always_inline]] inline void ResidualLanes::for_entries(Index j, Visit visit) const {
  Pair* residuals = values_;
  if (const Part* part = rows_.sparse(j)) {
    const int* codes = part->codes;
    const double* values = part->values;
    for (int k = 0, size = part->size; k < size; ++k) {
      visit(codes[k], residuals + Pairs * codes[k], values[k]);
    }
    return;
  }
  const double centre = moments_.centre(j);
  std::array<double, kTileRows> scratch;
  for (Index begin = 0; begin < rows_.count(); begin += kTileRows) {
    const Index count = std::min(kTileRows, rows_.count() - begin);
    const double* x = rows_.column(j).unshifted({begin, count}, scratch.data());
    for (Index i = 0; i < count; ++i)
      visit(begin + i, residuals + Pairs * (begin + i), x[i] - centre);
  }
}

template <Index Pairs>
void ResidualLanes::add_pairs(Index j, const ByLane& amounts) {
  Pair steps[Pairs];
  std::memcpy(steps, amounts.data(), sizeof(steps));
  const double* weights = rows_.weights.data();
  for_entries<Pairs>(j, [&steps, weights, same = same_weight_](Index i, Pair* row, double x) {
    const double weighted = x * (same > 0 ? same : weights[i]);
#pragma GCC unroll 4
    for (Index p = 0; p < Pairs; ++p) row[p] += steps[p] * weighted;
  });
}

template <Index Pairs>
ByLane ResidualLanes::pair_products(Index j) const {
  Pair sums[Pairs] = {};
  for_entries<Pairs>(j, [&sums](Index, const Pair* row, double x) {
#pragma GCC unroll 4
    for (Index p = 0; p < Pairs; ++p) sums[p] += row[p] * x;
  });
  ByLane found{};
  std::memcpy(found.data(), sums, sizeof(sums));
  return found;
}

template <Index Pairs>
ByLane ResidualLanes::centre_pairs() {
  Pair constants[Pairs];
  Pair totals[Pairs] = {};
  Pair squares[Pairs] = {};
  std::memcpy(constants, totals_.data(), sizeof(constants));
  for (Index i = 0; i < rows_.count(); ++i) {
    const double weight = rows_.weights[i];
    if (weight == 0) continue;
    const double inverse = 1 / weight;
#pragma GCC unroll 4
    for (Index p = 0; p < Pairs; ++p) {
      const Pair value = values_[Pairs * i + p] -= constants[p] * weight;
      totals[p] += value;
      squares[p] += value * (value * inverse);
    }
  }
  if (moments_.has_intercept()) std::memcpy(totals_.data(), totals, sizeof(totals));
  ByLane found{};
  std::memcpy(found.data(), squares, sizeof(squares));
  return found;
}

void ResidualLanes::reset_to_response() {
  std::fill_n(lines_.column(0), lines_.rows() * lines_.columns(), 0.0);
  totals_ = {};
  ByLane whole;
  whole.fill(1);
  add(moments_.width(), whole);
}

void ResidualLanes::add(Index j, ByLane amounts) {
  const double centre = lazy_centre(j);
  for (Index s = 0; s < kMostLanes; ++s) totals_[s] += amounts[s] * centre;
  const Part* part = rows_.sparse(j);
  if (is_narrow_) return add_pairs<1>(j, amounts);
  if (part == nullptr) return add_pairs<kWide>(j, amounts);
  for (double& amount : amounts) amount *= same_weight_ > 0 ? same_weight_ : 1;
  kernels().scatter_lanes(run_of(*part), same_weight_ > 0 ? nullptr : rows_.weights.data(),
                          amounts.data(), lines_.column(0));
}

ByLane ResidualLanes::products(Index j) const {
  ByLane found{};
  if (is_narrow_) {
    found = pair_products<1>(j);
  } else if (const Part* part = rows_.sparse(j)) {
    kernels().gather_lanes(run_of(*part), lines_.column(0), found.data());
  } else {
    found = pair_products<kWide>(j);
  }
  const double centre = lazy_centre(j);
  for (Index s = 0; s < kMostLanes; ++s) found[s] -= centre * totals_[s];
  return found;
}

ByLane ResidualLanes::centre() { return is_narrow_ ? centre_pairs<1>() : centre_pairs<kWide>(); }

}  // namespace whylm
