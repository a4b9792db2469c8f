#include "core/debug/added_terms.h"

#include "core/linalg/spectrum.h"
#include "core/linalg/triangle.h"

namespace whylm {
namespace {

// Sums of products lose this share of a column's size, so less than that is nothing new.
constexpr double kLeastNewShare = 1e-9;

// The weighted products of the terms Z with the design X, with the residuals r, and within terms.
struct Sums {
  Matrix shared;        // X'WZ
  Vector model_scores;  // X'Wr, which is zero only at an exact solution
  Vector scores;        // Z'Wr
  Matrix within;        // column j has its products with its own term's columns

  void merge(const Sums& other) {
    const auto add = [](const double* from, Index count, double* into) {
      kernels().add_scaled(from, 0, 1, count, into);
    };
    add(other.shared.column(0), shared.rows() * shared.columns(), shared.column(0));
    add(other.model_scores.data(), length(model_scores), model_scores.data());
    add(other.scores.data(), length(scores), scores.data());
    add(other.within.column(0), within.rows() * within.columns(), within.column(0));
  }
};

void add_tile(Tile& x, Tile& z, const double* residuals, Index rows, const Indices& starts,
              Sums& sums) {
  kernels().cross(x.view(rows), z.view(rows), sums.shared.column(0), sums.shared.rows(), false);
  for (Index j = 0; j < length(sums.model_scores); ++j) {
    sums.model_scores[j] += kernels().dot(x.column(j), 0, residuals, rows);
  }
  for (Index term = 0; term + 1 < length(starts); ++term) {
    for (Index j = starts[term]; j < starts[term + 1]; ++j) {
      sums.scores[j] += kernels().dot(z.column(j), 0, residuals, rows);
      for (Index k = starts[term]; k <= j; ++k) {
        sums.within(k - starts[term], j) += kernels().dot(z.column(j), 0, z.column(k), rows);
      }
    }
  }
}

Sums sum_products(const LeastSquaresFit& fit, const Design& terms, const Indices& starts,
                  Index widest) {
  const Index width = fit.design.width();
  const auto sum_part = [&](Rows part) {
    Sums sums{Matrix(round_up(width, kColumnPadding), round_up(terms.width(), kColumnPadding)),
              Vector(width), Vector(terms.width()), Matrix(widest, terms.width())};
    Tile x(part.count, width);
    Tile z(part.count, terms.width());
    std::array<double, kTileRows> residuals{};
    for_each_tile(part, [&](Rows rows) {
      fit.design.fill(rows, x);
      terms.fill(rows, z);
      std::copy_n(fit.residuals + rows.begin, rows.count, residuals.data());
      if (fit.weights != nullptr) {
        const auto roots = weight_roots(fit.weights, rows);
        x.scale_rows(roots.data(), rows.count);
        z.scale_rows(roots.data(), rows.count);
        kernels().multiply(roots.data(), rows.count, residuals.data());
      }
      add_tile(x, z, residuals.data(), rows.count, starts, sums);
    });
    return sums;
  };
  return reduce_parts(terms.all_rows(), (width + widest) * terms.width(), width, sum_part,
                      std::mem_fn(&Sums::merge));
}

// Column j of the result is the part of Z's that the fit reproduces, in coordinates where products
// are plain dot products. What only the ridge keeps it from reproducing counts too.
Matrix reproduced_parts(const LeastSquaresFit& fit, const Matrix& shared, Index columns) {
  const Index width = fit.design.width();
  Vector ridge_roots(width);
  for (Index j = 0; j < width; ++j) {
    const double* column = fit.triangle.column(j);
    ridge_roots[j] = std::sqrt(fit.ridge * kernels().dot(column, 0, column, j + 1));
  }
  Matrix parts(2 * width, columns);
  const auto work = static_cast<double>(width * width * columns);
  parallel_for(columns, work, [&](Index j) {
    double* along = parts.column(j);
    std::copy_n(shared.column(j), width, along);
    forward_substitute(fit.triangle, width, along);
    if (fit.ridge == 0) return;
    std::copy_n(along, width, along + width);
    back_substitute(fit.triangle, width, along + width);
    kernels().multiply(ridge_roots.data(), width, along + width);
  });
  return parts;
}

}  // namespace

TermGains term_gains(const LeastSquaresFit& fit, const Design& terms, const Vector& widths) {
  Indices starts{0};
  for (const double count : widths) starts.push_back(starts.back() + static_cast<Index>(count));
  const auto widest = static_cast<Index>(*std::max_element(widths.begin(), widths.end()));
  const Index width = fit.design.width();
  Sums sums = sum_products(fit, terms, starts, widest);
  const Matrix parts = reproduced_parts(fit, sums.shared, terms.width());
  forward_substitute(fit.triangle, width, sums.model_scores.data());

  TermGains gains{Vector(widths.size()), Vector(widths.size())};
  for (Index term = 0; term < length(widths); ++term) {
    const Index first = starts[term];
    const Index count = starts[term + 1] - first;
    Vector sizes(count);
    Vector scores(count);
    Matrix left(count, count);
    for (Index j = 0; j < count; ++j) {
      const double* part = parts.column(first + j);
      sizes[j] = std::sqrt(std::max(sums.within(j, first + j), 1e-300));
      const double fitted = kernels().dot(part, 0, sums.model_scores.data(), width);
      scores[j] = (sums.scores[first + j] - fitted) / sizes[j];
      for (Index k = 0; k <= j; ++k) {
        const double known = kernels().dot(part, 0, parts.column(first + k), parts.rows());
        left(j, k) = left(k, j) = (sums.within(k, first + j) - known) / sizes[j] / sizes[k];
      }
    }
    const Spectrum spectrum = symmetric_spectrum(left.in());
    for (Index j = 0; j < count; ++j) {
      if (!(spectrum.values[j] > std::max(kLeastNewShare, 10 * fit.ridge))) continue;
      const double effect = kernels().dot(spectrum.vectors.column(j), 0, scores.data(), count);
      gains.squares[term] += effect * effect / spectrum.values[j];
      gains.ranks[term] += 1;
    }
  }
  return gains;
}

}  // namespace whylm
