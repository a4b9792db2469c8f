#include "core/lasso/likelihood.h"

#include <numeric>

// The loss and its gradient. The second derivatives are in curvature.cpp.
namespace whylm {
namespace {

// A sparse column with at most one entry in this many rows is quickest to read entry by entry, and
// its mean is too small to need subtracting.
constexpr Index kThinness = 4;

}  // namespace

GlmData::GlmData(const Design& given, Family kind, const double* row_weights,
                 const double* row_offset, const int* row_folds)
    : design(given),
      family(kind),
      weights(row_weights),
      offset(row_offset),
      folds(row_folds),
      response(given.rows()) {
  given.column(given.width() - 1).add_scaled(given.all_rows(), 1, response.data());
}

Likelihood::Likelihood(const GlmData& data, const Moments& moments, const Features& features,
                       int fold)
    : data_(data),
      moments_(moments),
      width_(moments.width()),
      weights_(rows()),
      working_weights_(rows()),
      thin_rows_(rows()),
      thin_position_(width_, -1) {
  for (Index j = 0; j < width_; ++j) {
    const Column& x = column(j);
    const bool is_thin = x.is(Part::Kind::kSparse) && kThinness * x.parts.front().size <= rows();
    sources_.push_back({x.is(Part::Kind::kReal) ? x.parts.front().values : nullptr,
                        is_thin ? &x.parts.front() : nullptr, is_thin ? 0 : moments.centre(j)});
  }
  sources_.push_back({nullptr, nullptr, 0});
  for (Index f = 0; f < features.count(); ++f) {
    if (!features.is_wide(f)) continue;
    for (const Index j : features.columns_of({f}))
      sources_[j] = {nullptr, &column(j).parts.front(), 0};
  }
  for (Index i = 0; i < rows(); ++i) {
    if (data.folds != nullptr && data.folds[i] == fold) {
      held_out_.push_back(static_cast<int>(i));
    } else {
      weights_[i] = data.weights != nullptr ? data.weights[i] : 1;
    }
  }
  const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  for (double& weight : weights_) weight /= total;
  response_size_ = std::hypot(moments.mean(width_), std::sqrt(moments.variance(width_)));
  if (response_size_ == 0) response_size_ = 1;
}

double Likelihood::rough_intercept() const {
  const double mean = moments_.mean(width_);
  const double link = std::log(is_logistic() ? mean / (1 - mean) : mean);
  const double offset =
      data_.offset != nullptr ? kernels().dot(data_.offset, 0, weights_.data(), rows()) : 0;
  return (std::isfinite(link) ? link : 0) - offset;
}

std::pair<Indices, Indices> Likelihood::split(const Indices& columns) const {
  std::pair<Indices, Indices> kinds;
  for (Index k = 0; k < length(columns); ++k) {
    (thin(columns[k]) == nullptr ? kinds.first : kinds.second).push_back(k);
  }
  return kinds;
}

TileTerms Likelihood::terms(const Vector& predictor, Rows rows) const {
  TileTerms out;
  likelihood_terms(data_.family, Curvature::kExpected, &predictor[rows.begin],
                   &data_.response[rows.begin], &weights_[rows.begin], rows.count, out);
  return out;
}

// Returns these rows' part of the loss.
double Likelihood::fill_residuals(const Vector& predictor, Rows rows, Index solution) {
  const TileTerms found = terms(predictor, rows);
  std::copy_n(found.score.data(), rows.count, residuals_.column(solution) + rows.begin);
  return kernels().dot(found.deviance.data(), 0, ones(), rows.count) / 2;
}

// Four columns stay in the first-level cache while they are added to every predictor.
void Likelihood::add_dense(const Indices& columns, const Indices& dense, const Matrix& coefficients,
                           Rows rows, std::vector<Vector>& predictors) const {
  std::array<std::array<double, kTileRows>, 4> scratch;
  for (Index start = 0; start < length(dense); start += 4) {
    const Index count = std::min<Index>(4, length(dense) - start);
    std::array<Scaled, 4> terms{};
    terms.fill({ones(), 0, 0});
    for (Index k = 0; k < count; ++k) {
      const Index j = columns[dense[start + k]];
      terms[k] = {read(j, rows, scratch[k].data()), shift(j), 0};
    }
    for (Index s = 0; s < coefficients.columns(); ++s) {
      for (Index k = 0; k < count; ++k) terms[k].scale = coefficients(dense[start + k], s);
      kernels().add_scaled_four(terms.data(), rows.count, &predictors[s][rows.begin]);
    }
  }
}

// A thin column is read whole, and a dense one for a tile of rows.
void Likelihood::add_dots(Index j, Rows rows, Index solutions, double* out) const {
  if (const Part* part = thin(j)) {
    add_sparse_dots(*part, {residuals_.column(0), residuals_.rows(), solutions}, out);
    return;
  }
  std::array<double, kTileRows> scratch;
  kernels().dots(read(j, rows, scratch.data()), shift(j), residuals_.column(0) + rows.begin,
                 residuals_.rows(), solutions, rows.count, out);
}

Likelihood::Values Likelihood::evaluate(const Indices& columns, const Matrix& coefficients) {
  const Index solutions = coefficients.columns();
  const Index count = length(columns);
  if (residuals_.columns() < solutions) residuals_ = Matrix(rows(), solutions);
  const auto kinds = split(columns);
  Indices used;
  for (const Index k : kinds.first) {
    bool is_used = false;
    for (Index s = 0; s < solutions; ++s) is_used = is_used || coefficients(k, s) != 0;
    if (is_used) used.push_back(k);
  }
  Values values;
  for (Index s = 0; s < solutions; ++s) {
    Vector predictor =
        data_.offset != nullptr ? Vector(data_.offset, data_.offset + rows()) : Vector(rows());
    for (const Index k : kinds.second) {
      const double scale = coefficients(k, s);
      if (scale != 0) add_sparse(*thin(columns[k]), scale, predictor.data());
    }
    values.predictors.push_back(std::move(predictor));
  }
  // The gradients, and then the losses.
  const auto sum_part = [&](Rows part) {
    Matrix sums(solutions, count + 1);
    for_each_tile(part, [&](Rows tile) {
      add_dense(columns, used, coefficients, tile, values.predictors);
      for (Index s = 0; s < solutions; ++s) {
        sums(s, count) += fill_residuals(values.predictors[s], tile, s);
      }
      for (const Index k : kinds.first) add_dots(columns[k], tile, solutions, sums.column(k));
    });
    return sums;
  };
  values.gradients = reduce_parts({0, rows()}, solutions * (length(kinds.first) + 8), 0, sum_part,
                                  [&](Matrix& into, const Matrix& from) {
                                    kernels().add_scaled(from.column(0), 0, 1,
                                                         solutions * (count + 1), into.column(0));
                                  });
  for (const Index k : kinds.second)
    add_dots(columns[k], {}, solutions, values.gradients.column(k));
  values.losses.assign(values.gradients.column(count), values.gradients.column(count) + solutions);
  return values;
}

Matrix Likelihood::gradients(const Indices& columns, const std::vector<const Vector*>& predictors) {
  constexpr Index kTogether = 64;
  const Index solutions = length(predictors);
  if (residuals_.columns() < solutions) residuals_ = Matrix(rows(), solutions);
  for_each_part(rows(), 8 * solutions, [&](Rows part) {
    for_each_tile(part, [&](Rows tile) {
      for (Index s = 0; s < solutions; ++s) fill_residuals(*predictors[s], tile, s);
    });
  });
  Matrix out(solutions, length(columns));
  const double operations = costs(columns).first * static_cast<double>(solutions);
  parallel_for((length(columns) + kTogether - 1) / kTogether, operations, [&](Index task) {
    Indices dense;
    for (Index k = task * kTogether; k < std::min(length(columns), (task + 1) * kTogether); ++k) {
      if (thin(columns[k]) != nullptr) {
        add_dots(columns[k], {}, solutions, out.column(k));
      } else {
        dense.push_back(k);
      }
    }
    if (dense.empty()) return;
    for_each_tile({0, rows()}, [&](Rows tile) {
      for (const Index k : dense) add_dots(columns[k], tile, solutions, out.column(k));
    });
  });
  return out;
}

// As in cv.glmnet(), a probability stays 1e-5 from certainty, so that no one row decides lambda.
double Likelihood::held_out_deviance(const Vector& predictor) const {
  const double limit = is_logistic() ? std::log(1e5 - 1) : kInfinity;
  double deviance = 0;
  double total = 0;
  for_each_tile({0, length(held_out_), held_out_.data()}, [&](Rows rows) {
    TileTerms::Values eta;
    TileTerms::Values y;
    TileTerms::Values weights;
    for (Index i = 0; i < rows.count; ++i) {
      eta[i] = std::clamp(predictor[rows[i]], -limit, limit);
      y[i] = data_.response[rows[i]];
      weights[i] = data_.weights != nullptr ? data_.weights[rows[i]] : 1;
      total += weights[i];
    }
    TileTerms found;
    likelihood_terms(data_.family, Curvature::kExpected, eta.data(), y.data(), weights.data(),
                     rows.count, found);
    deviance += kernels().dot(found.deviance.data(), 0, ones(), rows.count);
  });
  return total > 0 ? deviance / total : kNotANumber;
}

}  // namespace whylm
