#pragma once

#include "core/repair/column_model.h"

// Scores repairs of the data. Each score is a log Bayes factor: how much likelier the recorded
// values are if the fault happened in just that way, than under the best innocent account of the
// same rows. The caller adds the log of the fault's prior chance.
namespace whylm {

// x becomes slope * x + offset.
struct Conversion {
  double slope = 1;
  double offset = 0;
  double share = 1;  // of all such faults
  double operator()(double x) const { return slope * x + offset; }
};

struct Converted {
  Index conversion = 0;
  double score = -kInfinity;
  Indices rows;
  double strays = 0;  // how many of those are expected to be sound
};

struct Screened {
  double gain = 0;
  Indices rows;
};

class Scorer {
 public:
  // The table's first `judged` columns are the model's. The others only bear witness.
  Scorer(Table table, Index judged);
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;

  const Table& table() const { return table_; }
  const ColumnModel& model(Index column) const { return models_[column]; }
  Index judged() const { return length(models_); }

  // One cell was `value` before a slip.
  double slip(Index row, Index column, double value) const;
  // Two cells of a row were exchanged.
  double swap(Index row, Index first, Index second) const;
  // A row's cells were computed from other rows, to within `tolerances` of `expected`.
  double total(Index row, const Vector& expected, const Vector& tolerances) const;
  // `code` stands for "unknown". So may the `others`, which are left out.
  double code(Index column, double code, const Vector& others) const;

  // A first guess at the rows that need one of the conversions, without fitting the column again.
  Screened screen(Index column, const std::vector<Conversion>& conversions) const;
  // Some rows need one of the conversions. `rows` is a guess at them, unless they share a label.
  Converted convert(Index column, const std::vector<Conversion>& conversions, Indices rows,
                    bool labelled) const;

 private:
  Table table_;
  std::vector<ColumnModel> models_;
};

}  // namespace whylm
