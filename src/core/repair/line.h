#pragma once

#include <algorithm>
#include <cmath>

namespace whylm {

// The weighted means and spreads of two variables, and the line of y on x.
class Line {
 public:
  void add(double x, double y, double weight = 1) {
    count_ += weight;
    const double dx = x - mean_x_;
    const double dy = y - mean_y_;
    mean_x_ += dx * weight / count_;
    mean_y_ += dy * weight / count_;
    xx_ += weight * dx * (x - mean_x_);
    xy_ += weight * dx * (y - mean_y_);
    yy_ += weight * dy * (y - mean_y_);
  }

  double count() const { return count_; }
  double mean_x() const { return mean_x_; }
  double mean_y() const { return mean_y_; }
  double sd_x() const { return std::sqrt(xx_ / count_); }
  double sd_y() const { return std::sqrt(yy_ / count_); }
  double slope() const { return xx_ > 0 ? xy_ / xx_ : 0; }
  double slope_error() const {
    return std::sqrt(std::max(yy_ - slope() * xy_, 0.0) / std::max(count_ - 2, 1.0) / xx_);
  }

 private:
  double count_ = 0;
  double mean_x_ = 0;
  double mean_y_ = 0;
  double xx_ = 0;
  double xy_ = 0;
  double yy_ = 0;
};

}  // namespace whylm
