#pragma once

#include <any>
#include <cstdint>
#include <functional>
#include <optional>

#include "core/glm/metric.h"

// Minimises a deviance by Newton's method, with steps cut until it falls. Where the metric is not
// the exact curvature at the point, the changes of gradient along earlier steps correct it
// (limited-memory BFGS). It knows nothing of rows or families, so it serves any source and model.
namespace whylm {

struct Point {
  Vector coefficients;
  Vector gradient;  // of -objective / 2
  double deviance = 0;
  double objective = 0;  // infinite if the coefficients are not allowed
  double reach = 0;      // the largest absolute linear predictor
  std::optional<Metric> metric;
  std::any source;  // whatever the caller needs of the point at which the descent ends
};

// The point at some coefficients, with its own metric if that is asked for.
using Evaluate = std::function<Point(const Vector& coefficients, bool with_metric)>;

struct DescentOptions {
  double unit;       // the deviance of an ordinary row
  double rows;       // that count towards it
  double tolerance;  // for the decrement, beside a tight share of the deviance
  bool stop_if_slow;
  bool is_exact;      // whether a metric is the curvature at its point
  bool is_penalised;  // by the metric's determinant, which losing a column would change
  bool is_unitless;   // whether the linear predictor is a log, or the like
  bool by_slope;      // judge steps by the gradient, which the deviance may not agree with
};

// It is slow if the decrement is small and falls only linearly, as under separation.
enum class DescentStatus : std::uint8_t { kGoing, kConverged, kSlow, kFailed };

struct DescentResult {
  Point point;
  DescentStatus status;
  int iterations;
  Index rank;  // the largest that was seen
};

// A `borrowed` metric, from some of the rows, is used for as long as it gives fast progress, which
// saves factorising all of them until the last step. Without one, `start` must have its own.
DescentResult descend(const Evaluate& evaluate, Point start, std::optional<Metric> borrowed,
                      const DescentOptions& options);

}  // namespace whylm
