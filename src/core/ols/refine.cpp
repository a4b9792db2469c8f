#include "core/ols/refine.h"

#include <cmath>

#include "core/linalg/triangle.h"

namespace whylm {
namespace {

Compensated exact_sum(double a, double b) {
  const double total = a + b;
  const double absorbed = total - a;
  return {total, (a - (total - absorbed)) + (b - absorbed)};
}

Compensated operator+(Compensated a, Compensated b) {
  const Compensated total = exact_sum(a.high, b.high);
  return exact_sum(total.high, total.low + a.low + b.low);
}

Compensated operator*(double a, Compensated b) {
  const double product = a * b.high;
  return {product, std::fma(a, b.high, -product) + a * b.low};
}

// The residuals of one tile, as two doubles each.
class TileResiduals {
 public:
  TileResiduals(const Design& design, Index rows)
      : design_(design), dense_(length(design.dense_columns())), tile_(rows, dense_ + 2) {}

  // `multipliers` is (-b, 1).
  void compute(Rows rows, const CompensatedVector& multipliers) {
    for (Index k = 0; k < dense_; ++k) {
      design_.column(design_.dense_columns()[k]).fill(rows, tile_.column(k));
    }
    std::fill_n(high(), rows.count, 0.0);
    std::fill_n(low(), rows.count, 0.0);
    padded_rows_ = tile_.view(rows.count).rows;
    for (Index k = 0; k < dense_; ++k) {
      kernels().add_scaled_compensated(tile_.column(k), multipliers[design_.dense_columns()[k]],
                                       padded_rows_, high(), low());
    }
    for (const IndicatorSet& set : design_.indicator_sets()) {
      for (Index i = 0; i < rows.count; ++i) {
        const Index j = set.column_at(rows[i]);
        if (j < 0) continue;
        const Compensated total = exact_sum(high()[i], multipliers[j].high);
        assign(i, {total.high, total.low + low()[i] + multipliers[j].low});
      }
    }
    for (Index i = 0; i < rows.count; ++i) assign(i, exact_sum(high()[i], low()[i]));
  }

  void add_gradient(Rows rows, const double* weights, CompensatedVector& gradient) {
    // The response's slot takes the residuals, so that its entry of the gradient is e'We.
    std::copy_n(high(), rows.count, tile_.column(dense_ - 1));
    for (Index i = 0; weights != nullptr && i < rows.count; ++i)
      assign(i, weights[rows[i]] * at(i));
    for (Index k = 0; k < dense_; ++k) {
      Compensated& entry = gradient[design_.dense_columns()[k]];
      entry = entry + kernels().dot_compensated(tile_.column(k), high(), low(), padded_rows_);
    }
    for (const IndicatorSet& set : design_.indicator_sets()) {
      for (Index i = 0; i < rows.count; ++i) {
        const Index j = set.column_at(rows[i]);
        if (j < 0) continue;
        const Compensated total = exact_sum(gradient[j].high, high()[i]);
        gradient[j] = {total.high, gradient[j].low + (total.low + low()[i])};
      }
    }
  }

  double* high() { return tile_.column(dense_); }

 private:
  double* low() { return tile_.column(dense_ + 1); }
  Compensated at(Index i) { return {high()[i], low()[i]}; }
  void assign(Index i, Compensated value) {
    high()[i] = value.high;
    low()[i] = value.low;
  }

  const Design& design_;
  Index dense_;
  Tile tile_;
  Index padded_rows_ = 0;
};

}  // namespace

void add_compensated(CompensatedVector& into, const CompensatedVector& from) {
  for (Index j = 0; j < length(into); ++j) into[j] = into[j] + from[j];
}

CompensatedVector residual_gradient(const Design& design, const double* weights,
                                    const CompensatedVector& coefficients, double* residuals) {
  CompensatedVector multipliers;
  for (const Compensated& b : coefficients) multipliers.push_back({-b.high, -b.low});
  multipliers.push_back({1, 0});

  const auto gradient_part = [&](Rows part) {
    CompensatedVector gradient(design.width());
    TileResiduals tile(design, part.count);
    for_each_tile(part, [&](Rows rows) {
      tile.compute(rows, multipliers);
      if (residuals != nullptr) {
        std::copy_n(tile.high(), rows.count, residuals + rows.begin);
      } else {
        tile.add_gradient(rows, weights, gradient);
      }
    });
    return gradient;
  };
  return reduce_parts(design.all_rows(), 10 * design.row_cost(), 0, gradient_part, add_compensated);
}

Refinement refine(MatrixIn triangle, const Vector& shift, CompensatedVector coefficients,
                  const CompensatedVector& gradient) {
  const Index size = triangle.columns;
  Vector step(size);
  for (Index j = 0; j < size; ++j) step[j] = (gradient[j] + -shift[j] * gradient[0]).high;
  forward_substitute(triangle, size, step.data());
  const double gain = kernels().dot(step.data(), 0, step.data(), size);
  back_substitute(triangle, size, step.data());

  Compensated shifted_intercept{-shift[size], 0};
  for (Index j = size - 1; j >= 0; --j) {
    coefficients[j] = coefficients[j] + Compensated{step[j], 0};
    coefficients[0] = coefficients[0] + -shift[j] * Compensated{step[j], 0};
    shifted_intercept = shifted_intercept + (j == 0 ? 1 : shift[j]) * coefficients[j];
  }
  return {std::move(coefficients), shifted_intercept.high,
          std::max(0.0, gradient[size].high - gain)};
}

}  // namespace whylm
