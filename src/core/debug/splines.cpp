#include "core/debug/splines.h"

#include <algorithm>
#include <array>

namespace whylm {
namespace {

// The four cubic B-splines that are not zero between knots t[at] and t[at + 1].
std::array<double, 4> cubic_pieces(const Vector& t, Index at, double x) {
  std::array<double, 4> values{1};
  for (Index degree = 1; degree <= 3; ++degree) {
    double carried = 0;
    for (Index k = 0; k < degree; ++k) {
      const double high = t[at + k + 1];
      const double low = t[at + k + 1 - degree];
      const double share = values[k] / (high - low);
      values[k] = carried + (high - x) * share;
      carried = (x - low) * share;
    }
    values[degree] = carried;
  }
  return values;
}

}  // namespace

void natural_splines(const double* x, const Vector& knots, MatrixOut out) {
  Vector t(3, knots.front());
  t.insert(t.end(), knots.begin(), knots.end());
  t.insert(t.end(), 3, knots.back());
  const Index last = length(knots) + 1;
  // No curvature at the ends ties the second and the last B-spline to their neighbours.
  const double left = (t[4] - t[0]) / (t[4] + t[5] - 2 * t[0]);
  const double right = (t.back() - t[last]) / (t.back() - t[last - 1]);
  Vector b(last + 1);
  for (Index i = 0; i < out.rows; ++i) {
    Index at = 3;
    for (Index k = 4; k <= last; ++k) at += static_cast<Index>(t[k] <= x[i]);
    std::fill(b.begin(), b.end(), 0.0);
    std::copy_n(cubic_pieces(t, at, x[i]).begin(), 4, b.begin() + at - 3);
    b[2] += left * b[1];
    b[last - 2] -= right * b[last];
    b[last - 1] += (1 + right) * b[last];
    for (Index j = 0; j < out.columns; ++j) out(i, j) = b[j + 2];
  }
}

}  // namespace whylm
