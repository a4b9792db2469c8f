#include "core/glm/pass.h"

#include <array>

#include "core/linalg/products.h"

namespace whylm {
namespace {

// Long enough for memory to be read at full speed, and short enough that the gradient finds the
// rows still in a cache.
constexpr Index kRunRows = 4 * kTileRows;

// About as many operations as a row's exponential and logarithm take.
constexpr Index kFamilyCost = 30;

void write_rows(const TileTerms& terms, const double* eta, Rows rows, WorkingRows out) {
  std::copy_n(eta, rows.count, out.eta + rows.begin);
  std::copy_n(terms.mean.data(), rows.count, out.mean + rows.begin);
  std::copy_n(terms.weight.data(), rows.count, out.weights + rows.begin);
  for (Index i = 0; i < rows.count; ++i) {
    out.residuals[rows.begin + i] = terms.weight[i] > 0 ? terms.score[i] / terms.weight[i] : 0;
  }
}

double faintest_row(const double* y, Family family, Rows rows, WorkingRows out) {
  constexpr std::array<double, 2> kUnlessCounted{kInfinity, 0};
  const double top = family.variance == Family::Variance::kBinomial ? 1 : kInfinity;
  double faintest = kInfinity;
  for (Index i = rows.begin; i < rows.end(); ++i) {
    const double square = out.weights[i] * out.residuals[i] * out.residuals[i];
    // No branch on the outcome, which cannot be predicted.
    const bool counts = std::min(y[i], top - y[i]) <= 0;
    if (out.weights[i] > 0) faintest = std::min(faintest, square + kUnlessCounted[counts ? 1 : 0]);
  }
  return faintest;
}

void merge_totals(PassTotals& into, const PassTotals& from) {
  into.deviance += from.deviance;
  into.faintest = std::min(into.faintest, from.faintest);
  into.reach = std::max(into.reach, from.reach);
  kernels().add_scaled(from.gradient.data(), 0, 1, length(from.gradient), into.gradient.data());
}

}  // namespace

PassTotals likelihood_pass(const Design& design, const double* coefficients, Observations data,
                           Family family, Curvature curvature, WorkingRows out) {
  const auto pass_part = [&](Rows part) {
    PassTotals totals{0, 0, Vector(design.width())};
    Vector values(std::min(kRunRows, part.count));  // the linear predictor, and then the score
    TileTerms terms;
    for (Index begin = part.begin; begin < part.end(); begin += kRunRows) {
      const Rows run{begin, std::min(kRunRows, part.end() - begin)};
      multiply_run(design, run, coefficients, values.data());
      if (data.offset != nullptr) {
        kernels().add_scaled(data.offset + begin, 0, 1, run.count, values.data());
      }
      const Extent extent = kernels().extent(values.data(), run.count);
      totals.reach = std::max(totals.reach, extent.largest);
      if (!extent.finite) totals.deviance = kNotANumber;
      for_each_tile(run, [&](Rows rows) {
        double* eta = values.data() + (rows.begin - begin);
        const double* prior = data.weights != nullptr ? data.weights + rows.begin : nullptr;
        likelihood_terms(family, curvature, eta, data.y + rows.begin, prior, rows.count, terms);
        totals.deviance += kernels().dot(terms.deviance.data(), 0, ones(), rows.count);
        if (out.eta != nullptr) {
          write_rows(terms, eta, rows, out);
          totals.faintest = std::min(totals.faintest, faintest_row(data.y, family, rows, out));
        }
        std::copy_n(terms.score.data(), rows.count, eta);
      });
      add_cross_run(design, run, values.data(), totals.gradient.data());
    }
    return totals;
  };
  return reduce_parts(design.all_rows(), 2 * design.row_cost() + kFamilyCost, 0, pass_part,
                      merge_totals);
}

void deviance_residuals(const double* eta, Observations data, Family family, Index rows,
                        double* out) {
  for_each_part(rows, kFamilyCost, [&](Rows part) {
    TileTerms terms;
    for_each_tile(part, [&](Rows tile) {
      const Index at = tile.begin;
      likelihood_terms(family, Curvature::kExpected, eta + at, data.y + at,
                       data.weights != nullptr ? data.weights + at : nullptr, tile.count, terms);
      for (Index i = 0; i < tile.count; ++i) {
        const double size = std::sqrt(std::max(terms.deviance[i], 0.0));
        out[at + i] =
            std::isinf(eta[at + i]) ? 0 : std::copysign(size, data.y[at + i] - terms.mean[i]);
      }
    });
  });
}

}  // namespace whylm
