#include "core/joint/family.h"

namespace whylm {
namespace {

// A class's chance is that of lying below its upper threshold, times that of lying above its lower,
// times a factor of the gap between them. So it is accurate in both tails.
class Ordinal : public JointFamily {
 public:
  explicit Ordinal(Index classes) : JointFamily(3), classes_(static_cast<double>(classes)) {}

  void evaluate(const double* y, Index rows) override {
    for (Index i = 0; i < rows; ++i) {
      const bool has_upper = y[i] < classes_;
      const bool has_lower = y[i] > 1;
      const Logistic below = has_upper ? Logistic(eta(i, 1) - eta(i, 0)) : certain_;
      const Logistic above = has_lower ? Logistic(eta(i, 0) - eta(i, 2)) : certain_;
      const double gap = has_upper && has_lower ? -std::expm1(eta(i, 2) - eta(i, 1)) : 1;
      const double push = 1 / gap - 1;
      const double upper = below.p * below.q;
      const double lower = above.p * above.q;
      log_densities[i] = below.log_p + above.log_p + std::log(gap);
      scores(i, 0) = above.q - below.q;
      scores(i, 1) = below.q + push;
      scores(i, 2) = -above.q - push;
      curvature_at(i, 0, 0) = upper + lower;
      curvature_at(i, 0, 1) = -upper;
      curvature_at(i, 0, 2) = -lower;
      curvature_at(i, 1, 1) = upper + push / gap;
      curvature_at(i, 1, 2) = -push / gap;
      curvature_at(i, 2, 2) = lower + push / gap;
    }
  }

 private:
  double classes_;
  Logistic certain_{kInfinity};
};

class Multinomial : public JointFamily {
 public:
  explicit Multinomial(Index classes)
      : JointFamily(classes - 1, false), chances_(kTileRows, classes - 1) {}

  void evaluate(const double* y, Index rows) override {
    const Index count = eta.columns();
    for (Index i = 0; i < rows; ++i) {
      double top = 0;
      for (Index a = 0; a < count; ++a) top = std::max(top, eta(i, a));
      double total = std::exp(-top);
      for (Index a = 0; a < count; ++a) total += chances_(i, a) = std::exp(eta(i, a) - top);
      const Index own = std::min(static_cast<Index>(y[i]) - 2, count - 1);
      log_densities[i] = (own >= 0 ? eta(i, own) : 0) - top - std::log(total);
      for (Index a = 0; a < count; ++a) {
        chances_(i, a) /= total;
        scores(i, a) = (a == own ? 1 : 0) - chances_(i, a);
      }
    }
  }

  const double* curvature(Index a, Index b, Index rows) override {
    const double same = a == b ? 1 : 0;
    for (Index i = 0; i < rows; ++i) product_[i] = chances_(i, a) * (same - chances_(i, b));
    return product_.data();
  }

 private:
  Matrix chances_;
  std::array<double, kTileRows> product_{};
};

}  // namespace

FamilyPointer ordinal_family(Index classes) { return std::make_unique<Ordinal>(classes); }

FamilyPointer multinomial_family(Index classes) { return std::make_unique<Multinomial>(classes); }

}  // namespace whylm
