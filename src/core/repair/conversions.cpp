// Rows in other units, against the column's own accounts and against a second population.
#include <iterator>

#include "core/repair/priors.h"
#include "core/repair/scorer.h"

namespace whylm {
namespace {

constexpr int kSharePasses = 20;
constexpr int kRefits = 3;

// At first, a row nearer than this many standard deviations is not taken to need converting.
constexpr double kLeastMiss = 2;

// The screen takes this share of the rows to be far out by themselves.
constexpr double kFarShare = 0.02;

// This many rows decide which conversion they need.
constexpr Index kMostCompared = 60;

// So many sampled rows show where converted ones land.
constexpr Index kFewestDrawn = 3;

// No model is exact, so rows land on it to within this many standard deviations at best.
constexpr double kLandingError = 0.12;

// A second population's log spread, and its slope, differ from the first's by about this much.
constexpr double kOwnSpread = 0.8;
constexpr double kOwnSlope = 1.5;

// Converted rows count towards their mean and spread up to this many standard deviations.
constexpr double kLargestMiss = 3.5;

// A second population may also have been converted, and rightly. That is this rare, as a log, so
// digits can say no more against it.
constexpr double kMostFromDigits = 7;

// Values that gain less than this each, as a log, are on the grid by chance.
constexpr double kLeastFromDigits = 1;

// Ratios of likelihoods stay finite.
constexpr double kLargestRatio = 1e100;

double chance_of(double ratio, double share) { return share * ratio / (share * ratio + 1 - share); }

// The likeliest share, up to a half, of `count` rows, if converting some of them has these
// likelihood ratios and converting the others has none.
double likeliest_share(const Vector& ratios, double count) {
  double share = 0.1;
  for (int pass = 0; pass < kSharePasses; ++pass) {
    double sum = 0;
    for (const double ratio : ratios) sum += chance_of(ratio, share);
    share = std::clamp(sum / count, 0.5 / count, 0.5);
  }
  return share;
}

// Rows with one value are one observation of it, if the column comes in bands.
double independence(const ColumnModel& given, Index row) {
  return 1 / std::sqrt(static_cast<double>(std::max<Index>(given.repeats(given.value(row)), 1)));
}

double log_density(const Student& shape, double value, double width) {
  return shape.log_density(value / width) - std::log(width);
}

// Rows that were taken in for being extreme would land off centre, so they are left out if enough
// others remain. Both lists rise.
Indices unselected(const Table& table, const Indices& rows) {
  Indices drawn;
  std::set_intersection(rows.begin(), rows.end(), table.fitted().begin(), table.fitted().end(),
                        std::back_inserter(drawn));
  return length(drawn) < kFewestDrawn ? rows : drawn;
}

// The log Bayes factor for converted rows being like the `rest`, against their having a mean,
// spread and slope of their own.
double landing_score(const Table& table, const ColumnModel& given, const ColumnModel& rest,
                     Conversion conversion, const Indices& rows) {
  const Regression& fit = rest.given_row();
  const auto add = [&](Line& line, Index row, double x, double weight) {
    const Expectation at = fit.expect(row);
    line.add(std::clamp(at.mean, -kWild, kWild),
             std::clamp(fit.z(at, x), -kLargestMiss, kLargestMiss), weight);
  };
  Line usual;
  for (const Index row : table.sample()) {
    if (rest.is_spread(row)) add(usual, row, rest.value(row), 1);
  }
  Line landed;
  Vector shifts;
  for (const Index row : rows) {
    add(landed, row, conversion(given.value(row)), independence(given, row));
    shifts.push_back(std::abs(fit.z(fit.expect(row), given.value(row))));
  }
  const double spread = std::max(usual.sd_y(), kLandingError);
  static const Student kError(10);
  static const Student kCauchy(1);
  const auto is_zero = [&](double value, double error, double freedom) {
    const double width = std::hypot(error, kLandingError);
    return log_density(kError, value, width) -
           log_density(kError, value, std::hypot(width, freedom));
  };
  const double error = std::sqrt(1 / landed.count() + 1 / usual.count());
  const double off = (landed.mean_y() - usual.mean_y()) / spread;
  double score = log_density(kError, off, std::hypot(error, kLandingError)) -
                 log_density(kCauchy, quantile(shifts, 0.5) / spread, priors::kPopulationShift);
  if (landed.count() > 2) {
    score += is_zero(std::log(std::max(landed.sd_y() / spread, 1e-3)), error, kOwnSpread);
    if (landed.sd_x() > 0) {
      score += is_zero((landed.slope() - usual.slope()) / spread, error / landed.sd_x(), kOwnSlope);
    }
  }
  return score;
}

// The same for their landing on the grid of the `rest`, against their having a grid of their own.
double grid_score(const ColumnModel& given, const ColumnModel& rest, Conversion conversion,
                  const Indices& rows) {
  Vector values;
  for (const Index row : rows) values.push_back(given.value(row));
  const Digits own(values, 2 * Scale(values, false).spread());
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
  double score = 0;
  for (const double x : values) {
    score += std::log(rest.digits().width(conversion(x), false) / conversion.slope /
                      std::max(own.width(x, true), given.digits().width(x, true)));
  }
  return score > kLeastFromDigits * static_cast<double>(values.size())
             ? std::min(score, kMostFromDigits)
             : 0;
}

// For each row, its likelihood if it needs converting over that if it does not. Converted values
// were recorded with all their digits if `exact`, and else rounded as the rest of their column is.
struct Recording {
  Vector ratios;
  Vector grids;  // the digits' part in those
  double share = 0;
};

Recording record(const Table& table, const ColumnModel& given, const ColumnModel& rest,
                 Conversion conversion, bool exact) {
  Recording made{Vector(table.rows()), Vector(table.rows(), 1), 0};
  for (Index row = 0; row < table.rows(); ++row) {
    const double x = given.value(row);
    if (!given.is_spread(row) || conversion(x) == x) continue;
    if (exact) {
      made.grids[row] = rest.digits().width(conversion(x), false) / conversion.slope /
                        rest.digits().width(x, false);
    }
    made.ratios[row] =
        std::min(made.grids[row] * conversion.slope * rest.ordinary_density(row, conversion(x)) /
                     rest.density(row, x),
                 kLargestRatio);
  }
  made.share = likeliest_share(known_values(made.ratios, table.fitted()),
                               static_cast<double>(table.fitted().size()));
  return made;
}

// The log likelihood that some share of the rows gains, if each would gain by its ratio.
double mixture_gain(const Vector& ratios) {
  const double share = likeliest_share(ratios, static_cast<double>(ratios.size()));
  double gain = 0;
  for (const double ratio : ratios) gain += std::log(share * ratio + 1 - share);
  return std::max(gain, 0.0);
}

// What the conversion gains over the best account of the column that picks no rows by a label: its
// own accounts; rows that were converted rightly, and so have the same digits; and a long tail, in
// which rows are off by all sorts of amounts.
double gain_over_column(const Table& table, const ColumnModel& given, const ColumnModel& rest,
                        Conversion conversion, const Recording& recording) {
  constexpr std::array<double, 6> kPowers{0.3, 0.5, 0.7, 0.9, 1.1, 1.4};
  Vector ratios;
  Vector grids;
  Vector tail;
  double own = 0;
  double finer = 0;
  for (const Index row : table.fitted()) {
    if (!given.is_spread(row)) continue;
    const double x = given.value(row);
    const double density = rest.density(row, x);
    ratios.push_back(recording.ratios[row]);
    grids.push_back(recording.grids[row]);
    own += std::log(given.density(row, x) / density);
    if (grids.back() != 1) {
      finer += std::log(given.digits().width(x, false) / rest.digits().width(x, false));
    }
    const double factor = conversion(x) / x > 0 ? conversion(x) / x : 1;
    double spread = 0;
    for (const double power : kPowers) {
      const double stretch = std::pow(factor, power);
      spread += rest.ordinary_density(row, x * stretch) * stretch / density / kPowers.size();
    }
    tail.push_back(std::min(spread, kLargestRatio));
  }
  const double rightly = mixture_gain(grids);
  return mixture_gain(ratios) - std::max(std::max(own, mixture_gain(tail)) + std::max(finer, 0.0),
                                         std::max(own, 0.0) + rightly);
}

Index likeliest_conversion(const ColumnModel& given, const ColumnModel& rest,
                           const std::vector<Conversion>& conversions, const Indices& rows) {
  const Indices few = thinned(rows, kMostCompared);
  Vector fits;
  for (const Conversion conversion : conversions) {
    fits.push_back(std::log(conversion.share) + grid_score(given, rest, conversion, few));
    for (const Index row : few) {
      const double x = given.value(row);
      // A sound row among them speaks for no conversion.
      fits.back() += std::log(conversion.slope * rest.ordinary_density(row, conversion(x)) +
                              rest.density(row, x));
    }
  }
  return std::max_element(fits.begin(), fits.end()) - fits.begin();
}

Indices likely_rows(const Recording& recording) {
  Indices rows;
  for (Index row = 0; row < length(recording.ratios); ++row) {
    if (chance_of(recording.ratios[row], recording.share) > 0.5) rows.push_back(row);
  }
  return rows;
}

// The rows that lie far from one fit, and what each conversion does for them.
Screened screen_against(const Table& table, const ColumnModel& cells, const Regression& fit,
                        const std::vector<Conversion>& conversions) {
  const Noise noise = fit.noise().narrowed();
  const auto density = [&](Index row, double x) {
    return noise.density(fit.residual(fit.expect(row), x)) * fit.scale().slope(x);
  };
  Indices far;
  Vector innocent;
  for (const Index row : table.sample()) {
    const double x = cells.value(row);
    const double residual = fit.residual(fit.expect(row), x);
    if (!cells.is_spread(row) || x == 0 || std::abs(noise.z(residual)) < kLeastMiss) continue;
    far.push_back(row);
    innocent.push_back(density(row, x) +
                       kFarShare * noise.far_density(residual) * fit.scale().slope(x));
  }
  Screened best;
  for (Index k = 0; k < length(conversions); ++k) {
    Vector ratios;
    for (Index i = 0; i < length(far); ++i) {
      const double mended = conversions[k](cells.value(far[i]));
      ratios.push_back(density(far[i], mended) * conversions[k].slope / innocent[i]);
    }
    const double share = likeliest_share(ratios, static_cast<double>(table.sample().size()));
    Screened found;
    for (Index i = 0; i < length(far); ++i) {
      if (chance_of(ratios[i], share) <= 0.5) continue;
      found.gain += independence(cells, far[i]) * std::log(share * ratios[i] / (1 - share));
      found.rows.push_back(far[i]);
    }
    if (found.gain > best.gain) best = std::move(found);
  }
  return best;
}

}  // namespace

Screened Scorer::screen(Index column, const std::vector<Conversion>& conversions) const {
  const ColumnModel& cells = models_[column];
  Screened best;
  // Rows that share a label of the model's show only against the column alone.
  for (const Regression* fit : {&cells.given_row(false), &cells.given_row(true), &cells.alone()}) {
    Screened found = screen_against(table_, cells, *fit, conversions);
    if (found.gain > best.gain) best = std::move(found);
  }
  return best;
}

Converted Scorer::convert(Index column, const std::vector<Conversion>& conversions, Indices rows,
                          bool labelled) const {
  const ColumnModel& given = models_[column];
  for (int refit = 1; !rows.empty(); ++refit) {
    Vector values = table_.column(column);
    for (const Index row : rows) values[row] = kNotANumber;
    if (length(known_values(values, table_.sample())) < kFewestRows) break;
    const ColumnModel rest(table_, column, std::move(values));
    const Index chosen = likeliest_conversion(given, rest, conversions, rows);
    const Conversion conversion = conversions[chosen];
    const bool exact = grid_score(given, rest, conversion, rows) > 0;
    const Recording recording = record(table_, given, rest, conversion, exact);
    Indices likely = labelled ? rows : likely_rows(recording);
    const bool settled = likely == rows || refit == kRefits;
    rows = std::move(likely);
    if (!settled || rows.empty()) continue;

    Converted found;
    found.conversion = chosen;
    double distinct = 0;
    double known = 0;
    double alone = 0;
    for (const Index row : rows) {
      distinct += std::pow(independence(given, row), 2) / static_cast<double>(rows.size());
      known += std::log(std::max(recording.ratios[row], 1 / kLargestRatio));
      const auto usual = [&](double x) {
        return rest.alone().density({}, x) + priors::kFar * rest.alone().far_density({}, x);
      };
      const double x = given.value(row);
      alone += std::log(recording.grids[row] * conversion.slope * usual(conversion(x)) / usual(x));
      if (!labelled) found.strays += 1 - chance_of(recording.ratios[row], recording.share);
    }
    const double population =
        landing_score(table_, given, rest, conversion, unselected(table_, rows)) +
        grid_score(given, rest, conversion, rows) -
        std::log(labelled ? priors::kLabelledPopulation : priors::kSecondPopulation);
    // The column's own accounts may use a label, and then are that second population.
    const double gain =
        labelled ? known : gain_over_column(table_, given, rest, conversion, recording);
    // If the values are usual for their column, another column may be the one that is off.
    const double elsewhere = distinct * alone - std::log(priors::kSecondPopulation);
    found.score = std::min({population, distinct * gain, elsewhere});
    if (std::isnan(population + gain + elsewhere)) found.score = -kInfinity;
    found.rows = std::move(rows);
    return found;
  }
  return {};
}

}  // namespace whylm
