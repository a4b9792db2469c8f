#pragma once

#include <functional>

#include "core/joint/family.h"
#include "core/linalg/design.h"
#include "core/linalg/triangle.h"

// One reading of the rows gives a likelihood of several linear predictors, with its derivatives.
// Each design is made orthonormal as it is read, so sums of products cost no digits.
namespace whylm {

struct OrthonormalDesign {
  Design columns;
  Triangle triangle;
};

// A design times the parameters from `first` on, plus any offset. Predictors may share either.
struct Predictor {
  Index design;
  Index first;
  const double* offset;
};

struct JointModel {
  std::function<FamilyPointer()> family;
  std::vector<OrthonormalDesign> designs;
  std::vector<Predictor> predictors;
  const double* y;
  const double* weights;  // positive, or null
};

struct JointTotals {
  double log_likelihood = 0;
  double reach = 0;  // the largest absolute predictor
  Vector gradient;
  Matrix information;  // minus the Hessian
};

// Unless null, `scores` gets each row's gradient as a multiple of its `residuals`, which makes them
// the columns and residuals of a least-squares problem with the same scores.
JointTotals joint_pass(const JointModel& model, const Vector& parameters, MatrixOut scores,
                       double* residuals);

// The triangle of a positive definite matrix that is the `information`, as far as that is one.
Matrix positive_root(MatrixIn information);

}  // namespace whylm
