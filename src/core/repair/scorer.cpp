#include "core/repair/scorer.h"

#include "core/repair/priors.h"

namespace whylm {
namespace {

// A column of a total row may hold something else, such as a rate among sums.
constexpr double kTotalledShare = 0.8;

// One wild cell has other accounts, so it says no more than this, as a log, of its whole row.
constexpr double kMostFromOneCell = 8;

// About the work of fitting a column's accounts to one row.
constexpr double kRowOperations = 2000;

}  // namespace

Scorer::Scorer(Table table, Index judged) : table_(std::move(table)), models_(judged) {
  parallel_for(judged, kRowOperations * static_cast<double>(judged * table_.rows()), [&](Index j) {
    checkpoint();
    models_[j] = ColumnModel(table_, j, table_.column(j));
  });
}

double Scorer::slip(Index row, Index column, double value) const {
  const ColumnModel& cells = models_[column];
  if (!cells.digits().has_precision_of(value)) return -kInfinity;
  return std::log(cells.mended_mass(row, value) / cells.mass(row, cells.value(row)));
}

// Two cells are judged in turn: one without the other, and the other beside it. In a row with one
// odd cell, a second is no great surprise. Neither order is the right one, so both count.
double Scorer::swap(Index row, Index first, Index second) const {
  const auto in_turn = [&](Index j, Index k) {
    const ColumnModel& a = models_[j];
    const ColumnModel& b = models_[k];
    const double x = a.value(row);
    const double y = b.value(row);
    const Cell without{k, kNotANumber};
    const Cell swapped{j, y};
    return std::log(a.mended_mass(row, y, without) / a.mass(row, x, without)) +
           std::log(b.mended_mass(row, x, swapped) / b.mass(row, y, {}, true));
  };
  return (in_turn(first, second) + in_turn(second, first)) / 2;
}

double Scorer::total(Index row, const Vector& expected, const Vector& tolerances) const {
  double score = 0;
  double most = 0;
  for (Index j = 0; j < judged(); ++j) {
    const ColumnModel& cells = models_[j];
    const double x = cells.value(row);
    if (!std::isfinite(x + expected[j])) continue;
    double ratio = 0;
    if (std::abs(x - expected[j]) <= tolerances[j]) {
      const double width = cells.digits().width(x, false);
      ratio = std::min(width / (2 * tolerances[j]), 1.0) / cells.mass(row, x, {}, true);
    }
    const double part = std::log(kTotalledShare * ratio + 1 - kTotalledShare);
    score += part;
    most = std::max(most, part);
  }
  return score - std::max(most - kMostFromOneCell, 0.0);
}

}  // namespace whylm
