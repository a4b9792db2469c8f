#include "core/debug/scores.h"

#include "core/linalg/triangle.h"

namespace whylm {
namespace {

constexpr double kOrthogonal = 1e-8;

class FeatureScorer {
 public:
  FeatureScorer(const Design& design, const Feature& feature, const Matrix& covariance, Index rows)
      : design_(design),
        feature_(feature),
        covariance_(covariance),
        width_(feature.coefficients.rows),
        contrast_(rows, width_),
        product_(rows, width_) {}

  void score(Rows rows, double* out) {
    for (Index k = 0; k < width_; ++k) std::fill_n(contrast_.column(k), rows.count, 0.0);
    for (const Feature::Entry& entry : feature_.entries) {
      design_.column(entry.column).add_scaled(rows, entry.multiplier, contrast_.column(entry.slot));
    }
    combine(feature_.coefficients.data, rows.count, out);
  }

  // For the rows last scored.
  void std_error(Index count, double missing, double* out) {
    if (feature_.covariance.data == nullptr) {
      std::fill_n(out, count, missing);
      return;
    }
    if (width_ == 1) {
      const double root = covariance_(0, 0) >= 0 ? std::sqrt(covariance_(0, 0)) : missing;
      for (Index i = 0; i < count; ++i) out[i] = root * std::abs(contrast_.column(0)[i]);
    } else {
      kernels().combine(contrast_.view(count), covariance_.column(0), width_, width_,
                        product_.view(count));
      std::fill_n(out, count, 0.0);
      for (Index k = 0; k < width_; ++k) {
        kernels().add_product(contrast_.column(k), product_.column(k), count, out);
      }
      for (Index i = 0; i < count; ++i) out[i] = out[i] >= 0 ? std::sqrt(out[i]) : missing;
    }
    for (Index d = 0; d < feature_.blind.columns; ++d) {
      const double* direction = feature_.blind.column(d);
      double size = 0;
      for (Index k = 0; k < width_; ++k) size += std::abs(direction[k]) * feature_.scale.data[k];
      double* along = product_.column(0);
      combine(direction, count, along);
      for (Index i = 0; i < count; ++i) {
        if (std::abs(along[i]) > kOrthogonal * size) out[i] = missing;
      }
    }
  }

 private:
  void combine(const double* weights, Index count, double* out) {
    std::fill_n(out, count, 0.0);
    for (Index k = 0; k < width_; ++k) {
      if (weights[k] != 0) kernels().add_scaled(contrast_.column(k), 0, weights[k], count, out);
    }
  }

  const Design& design_;
  const Feature& feature_;
  const Matrix& covariance_;
  Index width_;
  Tile contrast_;
  Tile product_;
};

}  // namespace

void score_features(const Design& design, const std::vector<Feature>& features, double missing,
                    MatrixOut scores, MatrixOut std_errors) {
  std::vector<Matrix> covariances;
  covariances.reserve(features.size());
  for (const Feature& feature : features) covariances.push_back(pad_columns(feature.covariance));
  for_each_part(design.rows(), design.width(), [&](Rows part) {
    for (Index f = 0; f < length(features); ++f) {
      FeatureScorer scorer(design, features[f], covariances[f], part.count);
      for_each_tile(part, [&](Rows rows) {
        scorer.score(rows, scores.column(f) + rows.begin);
        scorer.std_error(rows.count, missing, std_errors.column(f) + rows.begin);
      });
    }
  });
}

}  // namespace whylm
