#include "core/joint/pass.h"

#include "core/inference/sandwich.h"
#include "core/linalg/spectrum.h"

namespace whylm {
namespace {

// About as many operations as one predictor's exponentials and logarithms take.
constexpr Index kFamilyCost = 60;

class PartSums {
 public:
  PartSums(const JointModel& model, const Vector& parameters, Index rows)
      : model_(model), parameters_(parameters), family_(model.family()) {
    for (const OrthonormalDesign& design : model.designs) {
      tiles_.emplace_back(rows, design.columns.width());
      scaled_.emplace_back(rows, design.columns.width());
    }
    // The kernel adds zeros to the padding beyond each block.
    const Index padded = length(parameters) + kColumnPadding;
    totals = {0, 0, Vector(parameters.size()), Matrix(padded, padded)};
  }

  void add(Rows rows) {
    predict(rows);
    family_->evaluate(model_.y + rows.begin, rows.count);
    const double* weights = model_.weights != nullptr ? model_.weights + rows.begin : ones();
    totals.log_likelihood += kernels().dot(family_->log_densities.data(), 0, weights, rows.count);
    std::fill_n(sizes_.data(), rows.count, 0.0);
    for (Index a = 0; a < length(model_.predictors); ++a) {
      double* scores = family_->scores.column(a);
      kernels().multiply(weights, rows.count, scores);
      for (Index j = 0; j < width(a); ++j) {
        totals.gradient[first(a) + j] += kernels().dot(column(a, j), 0, scores, rows.count);
      }
      for (Index b = a; b < length(model_.predictors); ++b) add_block(a, b, weights, rows.count);
    }
  }

  // A row's residual is the length of its scores, in units of its curvatures.
  void write_scores(Rows rows, MatrixOut out, double* residuals) {
    for (Index i = 0; i < rows.count; ++i) {
      double squares = 0;
      for (Index a = 0; a < length(model_.predictors); ++a) {
        squares += family_->scores(i, a) * family_->scores(i, a);
      }
      const double residual = sizes_[i] > 0 ? std::sqrt(squares / sizes_[i]) : 0;
      residuals[rows[i]] = residual;
      for (Index j = 0; j < out.columns; ++j) out(rows[i], j) = 0;
      for (Index a = 0; a < length(model_.predictors) && residual > 0; ++a) {
        for (Index j = 0; j < width(a); ++j) {
          out(rows[i], first(a) + j) += column(a, j)[i] * family_->scores(i, a) / residual;
        }
      }
    }
  }

  JointTotals totals;

 private:
  Index first(Index a) const { return model_.predictors[a].first; }
  Index width(Index a) const { return model_.designs[model_.predictors[a].design].columns.width(); }
  const double* column(Index a, Index j) { return tiles_[model_.predictors[a].design].column(j); }

  void predict(Rows rows) {
    for (Index d = 0; d < length(model_.designs); ++d) {
      const OrthonormalDesign& design = model_.designs[d];
      if (design.columns.width() > 0)
        fill_whitened(design.columns, design.triangle, rows, tiles_[d]);
    }
    for (Index a = 0; a < length(model_.predictors); ++a) {
      double* eta = family_->eta.column(a);
      if (const double* offset = model_.predictors[a].offset) {
        std::copy_n(offset + rows.begin, rows.count, eta);
      } else {
        std::fill_n(eta, rows.count, 0.0);
      }
      for (Index j = 0; j < width(a); ++j) {
        kernels().add_scaled(column(a, j), 0, parameters_[first(a) + j], rows.count, eta);
      }
      totals.reach = std::max(totals.reach, kernels().extent(eta, rows.count).largest);
    }
  }

  // A block on the diagonal is halved, since the sums are later added to their transpose.
  void add_block(Index a, Index b, const double* weights, Index rows) {
    const double* curvature = family_->curvature(a, b, rows);
    if (curvature == nullptr || width(a) == 0 || width(b) == 0) return;
    std::array<double, kTileRows> scales;
    for (Index i = 0; i < rows; ++i) scales[i] = curvature[i] * weights[i] * (a == b ? 0.5 : 1);
    for (Index i = 0; i < rows && a == b; ++i) sizes_[i] += 2 * std::abs(scales[i]);
    if (width(b) > width(a)) std::swap(a, b);
    Tile& scaled = scaled_[model_.predictors[b].design];
    for (Index j = 0; j < width(b); ++j) {
      std::copy_n(column(b, j), rows, scaled.column(j));
      kernels().multiply(scales.data(), rows, scaled.column(j));
    }
    kernels().cross(tiles_[model_.predictors[a].design].view(rows), scaled.view(rows),
                    &totals.information(first(a), first(b)), totals.information.rows(), false);
  }

  const JointModel& model_;
  const Vector& parameters_;
  FamilyPointer family_;
  std::vector<Tile> tiles_;
  std::vector<Tile> scaled_;
  std::array<double, kTileRows> sizes_{};
};

void merge_totals(JointTotals& into, const JointTotals& from) {
  into.log_likelihood += from.log_likelihood;
  into.reach = std::max(into.reach, from.reach);
  kernels().add_scaled(from.gradient.data(), 0, 1, length(from.gradient), into.gradient.data());
  const Index size = from.information.rows();
  kernels().add_scaled(from.information.column(0), 0, 1, size * size, into.information.column(0));
}

}  // namespace

JointTotals joint_pass(const JointModel& model, const Vector& parameters, MatrixOut scores,
                       double* residuals) {
  const Index size = length(parameters);
  const auto pass_part = [&](Rows part) {
    PartSums sums(model, parameters, part.count);
    for_each_tile(part, [&](Rows rows) {
      sums.add(rows);
      if (residuals != nullptr) sums.write_scores(rows, scores, residuals);
    });
    return std::move(sums.totals);
  };
  JointTotals totals = reduce_parts(model.designs.front().columns.all_rows(),
                                    size * size + kFamilyCost * length(model.predictors), size,
                                    pass_part, merge_totals);
  Matrix& sums = totals.information;
  sums.crop(size, size);
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i <= j; ++i) sums(i, j) = sums(j, i) = sums(i, j) + sums(j, i);
  }
  return totals;
}

Matrix positive_root(MatrixIn information) {
  const Index size = information.rows;
  double largest = 0;
  for (Index j = 0; j < size; ++j) largest = std::max(largest, std::abs(information(j, j)));
  // It keeps steps finite where the likelihood is flat to within rounding.
  const double ridge = 1e-14 * largest + 1e-30;
  Matrix positive(size, size);
  std::copy_n(information.data, size * size, positive.column(0));
  for (Index j = 0; j < size; ++j) positive(j, j) += ridge;
  Matrix root = cholesky_root(positive.in());
  if (root.columns() == size) return root;
  // Where the likelihood curves upwards, the step goes uphill by as much as it would have gone
  // down.
  Spectrum spectrum = symmetric_spectrum(information);
  const double floor = 1e-13 * std::max(-spectrum.values.front(), spectrum.values.back()) + 1e-30;
  for (Index j = 0; j < size; ++j) {
    const double scale = std::sqrt(std::abs(spectrum.values[j]) + floor);
    for (Index i = 0; i < size; ++i) spectrum.vectors(i, j) *= scale;
  }
  outer_gram(spectrum.vectors.in(), positive.out());
  return cholesky_root(positive.in());
}

}  // namespace whylm
