#pragma once

#include <array>
#include <cstdint>

#include "core/linalg/tile.h"

namespace whylm {

// A generalised linear model's variance as a function of its mean, and its link.
struct Family {
  enum class Variance : std::uint8_t {
    kConstant,
    kBinomial,
    kMean,
    kSquare,
    kCube,
    kNegativeBinomial
  };
  enum class Link : std::uint8_t { kIdentity, kLog, kLogit, kProbit, kCloglog, kInverse, kRoot };
  Variance variance;
  Link link;
  double theta = 0;  // of the negative binomial, whose link is the log
};

// A probability p and its complement q. The logarithms and the slopes of log p and -log q stay
// accurate in both tails.
struct Chance {
  double value;
  double log_p;
  double log_q;
  double rise;
  double fall;
  double bend;
};

Chance probit(double eta);

// What each row of a tile adds to the likelihood. All but the mean include the prior weight.
struct TileTerms {
  using Values = std::array<double, kTileRows>;
  Values mean;
  Values deviance;  // not finite where the mean is outside the family's range
  Values score;     // the slope of -deviance / 2 in the linear predictor
  Values weight;    // its curvature, which is positive
};

// The curvature of a row's likelihood: its expectation, or the one that Newton's method wants.
// They differ only where the link is not canonical, and the deviance is convex.
enum class Curvature : std::uint8_t { kExpected, kObserved };

// For at most kTileRows rows. Null `prior` weights are all one, and a zero deletes its row.
void likelihood_terms(Family family, Curvature curvature, const double* eta, const double* y,
                      const double* prior, Index count, TileTerms& out);

}  // namespace whylm
