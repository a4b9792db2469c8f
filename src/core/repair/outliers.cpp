#include "core/repair/outliers.h"

#include <cmath>
#include <functional>

#include "core/inference/distributions.h"
#include "core/repair/noise.h"

namespace whylm {
namespace {

// Values within this many quartiles of the median are not far out, and nor are those within this
// ratio of the next.
constexpr double kLeastQuartiles = 4;
constexpr double kLeastRatio = 1.25;

// A side with fewer values than this learns its tail from both sides.
constexpr Index kFewestOnSide = 15;

// Inner values say little of a tail, so of many, a few stand for the others.
constexpr Index kMostInner = 200;

// The scale is tried at this many standard errors on either side of its estimate.
constexpr int kScaleSteps = 3;

// Noise may be lognormal with one of these spreads, each this often.
constexpr std::array<double, 3> kSkews{0.5, 1, 1.5};
constexpr double kSkewShare = 0.1;

// The log ratio of the two sides' quartiles has this standard error in one row, and this much
// variation besides.
constexpr double kSkewError = 2.3;
constexpr double kSkewVariation = 0.15;

// One side of Student's t or, with a `skew`, of its exponential. Sizes are in quartiles.
struct Shape {
  const Tail* tail;
  double skew;
  double log_prior;

  double stretch() const { return skew > 0 ? std::expm1(skew * tail->quartile) : tail->quartile; }
  double t(double size) const {
    return skew > 0 ? std::log1p(size * stretch()) / skew : size * stretch();
  }
  double beyond(double size) const { return std::max(tail->shape.beyond(t(size)), 1e-300); }
  double log_density(double size, double log_stretch) const {
    const double at = t(size);
    return tail->shape.log_density(at) + log_stretch - (skew > 0 ? skew * at + std::log(skew) : 0);
  }
};

// The shapes, with priors that take in the `lean`: the log ratio of this side's quartile to the
// other's.
std::vector<Shape> shapes_for(double lean, double count) {
  std::vector<Shape> shapes;
  for (const Tail& tail : tails()) shapes.push_back({&tail, 0, tail.log_prior});
  for (const double skew : kSkews) shapes.push_back({&tails().back(), skew, std::log(kSkewShare)});
  const double error = std::hypot(kSkewError / std::sqrt(count), kSkewVariation);
  for (Shape& shape : shapes) {
    const double off = (lean - shape.skew * kGaussianQuartile) / error;
    // The short side of skewed noise is not at odds with any symmetric shape.
    if (std::isfinite(off) && (shape.skew > 0 || off > 0)) shape.log_prior -= off * off / 2;
  }
  return shapes;
}

struct Gap {
  Index count;      // of the values beyond it
  double distinct;  // of those
  double lowest;    // of those
  double edge;      // the next value
  double on_side;
};

// `sizes` fall, and are in quartiles. Those beyond the gap are known only to exceed its edge.
double gap_p_value(const Vector& sizes, const std::vector<Shape>& shapes, const Gap& gap) {
  const Index rest = length(sizes) - gap.count;
  const Index stride = std::max<Index>(rest / kMostInner, 1);
  const double error = 1 / std::sqrt(static_cast<double>(rest));
  std::vector<std::array<double, 3>> tried;
  double top = -kInfinity;
  for (const Shape& shape : shapes) {
    for (int step = -kScaleSteps; step <= kScaleSteps; ++step) {
      const double scale = std::exp(step * error);
      const double log_stretch = std::log(scale * shape.stretch());
      const double beyond = shape.beyond(gap.edge * scale);
      double fit = shape.log_prior + gap.distinct * std::log(beyond);
      for (Index i = gap.count; i < length(sizes);) {
        const Index run = i < gap.count + kMostInner ? 1 : std::min(stride, length(sizes) - i);
        fit +=
            static_cast<double>(run) * shape.log_density(sizes[i + run / 2] * scale, log_stretch);
        i += run;
      }
      const double further = shape.beyond(gap.lowest * scale);
      tried.push_back({fit, std::pow(further / beyond, gap.distinct),
                       1 - chi_squared_upper_p(2 * gap.on_side * further, 2 * gap.distinct)});
      top = std::max(top, fit);
    }
  }
  double weights = 0;
  double given_next = 0;
  double outright = 0;
  for (const auto& [fit, next, far] : tried) {
    const double weight = std::exp(fit - top);
    weights += weight;
    given_next += weight * next;
    outright += weight * far;
  }
  return std::min(2 * std::min(given_next, outright) / weights, 1.0);
}

}  // namespace

Vector gap_p_values(Vector values, Index most) {
  Vector p(most, 1);
  const Index sorted = std::min(most + 1, length(values));
  std::partial_sort(values.begin(), values.begin() + sorted, values.end(), std::greater<>());
  const double centre = quantile(values, 0.5);
  for (double& value : values) value -= centre;
  const Index above = std::count_if(values.begin(), values.end(), [](double x) { return x > 0; });
  double distinct = 0;
  for (Index k = 1; k <= std::min(most, above - 1); ++k) {
    // Equal values went there together, as one band or one repeated case.
    distinct += static_cast<double>(k == 1 || values[k - 1] != values[k - 2]);
    if (values[k - 1] < kLeastRatio * values[k]) continue;
    Vector sizes;
    for (const double x : values) {
      if (x > 0 || (above < kFewestOnSide && x < 0)) sizes.push_back(std::abs(x));
    }
    const double quartile = quantile({sizes.begin() + k, sizes.end()}, 0.5);
    if (values[k - 1] < kLeastQuartiles * quartile) continue;
    std::sort(sizes.begin() + k, sizes.end(), std::greater<>());
    for (double& size : sizes) size /= quartile;
    const Vector others(values.begin() + k, values.end());
    const double middle = quantile(others, 0.5);
    const double lean =
        std::log((quantile(others, 0.75) - middle) / (middle - quantile(others, 0.25)));
    p[k - 1] = gap_p_value(
        sizes, shapes_for(lean, static_cast<double>(others.size())),
        {k, distinct, values[k - 1] / quartile, values[k] / quartile, static_cast<double>(above)});
  }
  return p;
}

}  // namespace whylm
