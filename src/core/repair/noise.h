#pragma once

#include <array>

#include "core/linalg/matrix.h"

// Heavy-tailed noise, and the order statistics that it is fitted from.
namespace whylm {

constexpr double kGaussianQuartile = 0.6744897501960817;

// The value below which `share` of them lie. NaN if there are none.
double quantile(Vector values, double share);

// Up to `most` of the `rows`, evenly spaced.
Indices thinned(const Indices& rows, Index most);

class Student {
 public:
  explicit Student(double df = 1);
  double density(double z) const;
  double log_density(double z) const;
  double beyond(double z) const;  // the chance of a larger |z|
  double quartile() const;

 private:
  double df_;
  double log_peak_;
};

// The tails that noise may have, and how often the residuals of real columns have each.
struct Tail {
  Student shape;
  double quartile;
  double log_prior;
};
const std::vector<Tail>& tails();

// Noise with its own scale and tail on each side of its median, so that it can be skewed.
class Noise {
 public:
  Noise() = default;
  // No scale is below `least`, the error of rounding.
  Noise(const Vector& residuals, double least);

  double density(double residual) const;
  // That of a far wider and heavier noise about the same centre.
  double far_density(double residual) const;
  // In standard deviations of a Gaussian with the same quartiles.
  double z(double residual) const;
  // The same by both sides together.
  double pooled_z(double residual) const {
    return (residual - centre_) * kGaussianQuartile / pooled_;
  }
  double spread() const {
    return std::max(sides_[0].quartile, sides_[1].quartile) / kGaussianQuartile;
  }
  // Whether both tails are heavy.
  bool is_heavy() const;
  // The noise of the narrower side, which faults that all lie one way cannot widen.
  Noise narrowed() const;

 private:
  struct Side {
    double quartile = 1;
    const Tail* tail = &tails().front();
  };
  const Side& side_of(double residual) const { return sides_[residual > centre_ ? 1 : 0]; }

  double centre_ = 0;
  double pooled_ = 1;
  std::array<Side, 2> sides_;
};

}  // namespace whylm
