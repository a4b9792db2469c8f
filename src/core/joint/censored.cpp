#include "core/glm/family.h"
#include "core/joint/family.h"

namespace whylm {
namespace {

class Censored : public JointFamily {
 public:
  Censored(double lower, double upper) : JointFamily(2), lower_(lower), upper_(upper) {}

  void evaluate(const double* y, Index rows) override {
    const double precision = std::exp(-eta(0, 1));
    for (Index i = 0; i < rows; ++i) {
      const bool exact = y[i] > lower_ && y[i] < upper_;
      const double side = y[i] >= upper_ ? -1 : 1;
      const double z = side * (std::clamp(y[i], lower_, upper_) - eta(i, 0)) * precision;
      // The slope and curvature in z.
      double slope = -z;
      double bend = 1;
      if (exact) {
        log_densities[i] = -z * z / 2 - eta(0, 1) - kLogRootTwoPi;
      } else {
        const Chance beyond = probit(z);
        log_densities[i] = beyond.log_p;
        slope = beyond.rise;
        bend = slope * (slope + z);
      }
      scores(i, 0) = -side * precision * slope;
      scores(i, 1) = -z * slope - (exact ? 1 : 0);
      curvature_at(i, 0, 0) = bend * precision * precision;
      curvature_at(i, 0, 1) = side * precision * (bend * z - slope);
      curvature_at(i, 1, 1) = z * (bend * z - slope);
    }
  }

 private:
  double lower_;
  double upper_;
};

}  // namespace

FamilyPointer censored_family(double lower, double upper) {
  return std::make_unique<Censored>(lower, upper);
}

}  // namespace whylm
