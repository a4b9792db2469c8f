#include <map>
#include <numeric>

#include "core/lasso/residual_lanes.h"
#include "core/lasso/sparse_rows.h"

namespace whylm {
namespace {

// Calls body(values, rows) over a whole dense column, in place where it is plain data.
template <typename Body>
void read_column(const Column& column, Index rows, Body body) {
  if (column.is(Part::Kind::kReal)) {
    body(column.parts.front().values, Rows{0, rows});
    return;
  }
  std::array<double, kTileRows> values;
  for_each_tile({0, rows}, [&](Rows tile) {
    column.fill(tile, values.data());
    body(values.data(), tile);
  });
}

class RowMoments final : public Moments {
 public:
  RowMoments(const Design& design, const double* weights, const int* folds, int fold,
             bool intercept)
      : Moments(design.width() - 2, intercept),
        data_(design),
        rows_(design.rows()),
        held_out_weights_(rows_),
        scratch_(rows_),
        thin_rows_(rows_),
        thin_position_(width(), -1) {
    for (Index i = 0; i < rows_; ++i) {
      const bool held_out = folds != nullptr && folds[i] == fold;
      (held_out ? held_out_weights_ : data_.weights)[i] = weights != nullptr ? weights[i] : 1;
    }
    const double total = std::accumulate(data_.weights.begin(), data_.weights.end(), 0.0);
    for (double& weight : data_.weights) weight /= total;
    for (Index j = 0; j <= width(); ++j) mean_entries_ += data_.entries(j);
    mean_entries_ /= width() + 1;
    for_columns(width() + 1, [&](Index j) { describe(j); });
  }

  const WeightedRows* rows() const override { return &data_; }

  void products(Index j, const Indices& columns, double* out) override {
    if (is_thin(j) &&
        std::all_of(columns.begin(), columns.end(), [&](Index k) { return is_thin(k); })) {
      thin_products(j, columns, out);
      return;
    }
    std::fill(scratch_.begin(), scratch_.end(), -lazy_centre(j));
    add_scaled(j, 1, scratch_.data());
    weighted_dots(columns, {scratch_.data(), rows_, 1}, {out, 1, length(columns)});
  }

  Matrix gradients(const std::vector<SparseCoefficients>& solutions,
                   const Indices& columns) const override {
    Matrix out(length(solutions), length(columns));
    if (columns.empty()) return out;
    if (length(solutions) > 2 && 4 * mean_entries_ < rows_ &&
        length(columns) * mean_entries_ > 4 * rows_) {
      for (Index first = 0; first < length(solutions); first += kMostLanes) {
        gradients_by_lanes(solutions, first, columns, out.out());
      }
      return out;
    }
    Matrix residuals(rows_, length(solutions));
    for (Index s = 0; s < length(solutions); ++s) fill_residuals(solutions[s], residuals.column(s));
    weighted_dots(columns, residuals.out(), out.out());
    return out;
  }

  double held_out_error(const SparseCoefficients& solution) const override {
    Vector residuals(rows_);
    fill_residuals(solution, residuals.data());
    double squares = 0;
    double total = 0;
    for (Index i = 0; i < rows_; ++i) {
      squares += held_out_weights_[i] * residuals[i] * residuals[i];
      total += held_out_weights_[i];
    }
    return squares / total;
  }

 private:
  // A sparse column whose mean is so small that centring its products afterwards loses nothing.
  bool is_thin(Index j) const {
    return sparse(j) != nullptr && centre(j) * centre(j) <= variance(j);
  }

  void thin_products(Index j, const Indices& columns, double* out) {
    for (const Index k : columns) {
      if (thin_position_[k] < 0) thin_position_[k] = thin_rows_.add(*sparse(k));
    }
    const Vector sums = thin_rows_.products(*sparse(j), data_.weights.data());
    for (const Index k : columns) *out++ = sums[thin_position_[k]] - centre(j) * centre(k);
  }

  // For the solutions from `first` that fit side by side, which suits many sparse entries.
  void gradients_by_lanes(const std::vector<SparseCoefficients>& solutions, Index first,
                          const Indices& columns, MatrixOut out) const {
    const Index count = std::min(kMostLanes, length(solutions) - first);
    std::map<Index, ByLane> amounts;
    for (Index s = 0; s < count; ++s) {
      const SparseCoefficients& solution = solutions[first + s];
      for (Index k = 0; k < length(solution.columns); ++k) {
        amounts[solution.columns[k]][s] = -solution.values[k];
      }
    }
    ResidualLanes residuals(*this, count);
    residuals.reset_to_response();
    for (const auto& [j, by_lane] : amounts) residuals.add(j, by_lane);
    residuals.centre();
    for_columns(length(columns), [&](Index k) {
      std::copy_n(residuals.products(columns[k]).begin(), count, &out(first, k));
    });
  }

  void fill_residuals(const SparseCoefficients& solution, double* out) const {
    double constant = 0;
    for (Index k = 0; k < length(solution.columns); ++k) {
      constant += solution.values[k] * lazy_centre(solution.columns[k]);
    }
    std::fill_n(out, rows_, constant);
    add_scaled(width(), 1, out);
    for (Index k = 0; k < length(solution.columns); ++k) {
      add_scaled(solution.columns[k], -solution.values[k], out);
    }
  }

  const Column& column(Index j) const { return data_.column(j); }
  const Part* sparse(Index j) const { return data_.sparse(j); }

  // A sparse column is never centred: callers correct for its centre in one step.
  double lazy_centre(Index j) const { return sparse(j) != nullptr ? centre(j) : 0; }

  template <typename Body>
  void for_columns(Index count, Body body) const {
    constexpr Index kBatch = 256;
    const Index cost = mean_entries_ + 1;
    const Index batch = std::clamp<Index>(kBatch * kTileRows / cost, 1, kBatch);
    parallel_for((count + batch - 1) / batch, static_cast<double>(count * cost), [&](Index task) {
      for (Index k = task * batch; k < std::min(count, (task + 1) * batch); ++k) body(k);
    });
  }

  // out[s] += the dot product of column j, less `shift` if it is dense, with each of `values`.
  void add_dots(Index j, double shift, MatrixIn values, double* out) const {
    if (const Part* part = sparse(j)) {
      add_sparse_dots(*part, values, out);
      return;
    }
    read_column(column(j), rows_, [&](const double* x, Rows rows) {
      kernels().dots(x, shift, values.data + rows.begin, rows_, values.columns, rows.count, out);
    });
  }

  // out(s, k) is the weighted product of values[, s] with columns[k]. It destroys `values`.
  void weighted_dots(const Indices& columns, MatrixOut values, MatrixOut out) const {
    Vector totals(values.columns);
    for (Index s = 0; s < values.columns; ++s) {
      totals[s] = kernels().dot(values.column(s), 0, data_.weights.data(), rows_);
      kernels().multiply(data_.weights.data(), rows_, values.column(s));
    }
    for_columns(length(columns), [&](Index k) {
      const Index j = columns[k];
      for (Index s = 0; s < values.columns; ++s) out(s, k) = -lazy_centre(j) * totals[s];
      add_dots(j, centre(j), {values.data, rows_, values.columns}, out.column(k));
    });
  }

  void add_scaled(Index j, double scale, double* out) const {
    if (const Part* part = sparse(j)) {
      add_sparse(*part, scale, out);
      return;
    }
    read_column(column(j), rows_, [&](const double* x, Rows rows) {
      kernels().add_scaled(x, centre(j), scale, rows.count, out + rows.begin);
    });
  }

  // The second pass also measures the first one's rounding error, and removes it.
  void describe(Index j) {
    double rough = 0;
    add_dots(j, 0, {data_.weights.data(), rows_, 1}, &rough);
    double error = 0;
    double squares = 0;
    if (const Part* part = sparse(j)) {
      double covered = 0;
      for (int k = 0; k < part->size; ++k) {
        squares += data_.weights[part->codes[k]] * squared(part->values[k] - rough);
        covered += data_.weights[part->codes[k]];
      }
      if (covered < 1 - 1e-10) squares += (1 - covered) * rough * rough;
    } else {
      std::array<double, kTileRows> weighted;
      read_column(column(j), rows_, [&](const double* x, Rows part_rows) {
        for (Index i = 0; i < part_rows.count; i += kTileRows) {
          const Index count = std::min(kTileRows, part_rows.count - i);
          const double* weights = data_.weights.data() + part_rows.begin + i;
          kernels().subtract(x + i, rough, count, weighted.data());
          kernels().multiply(weights, count, weighted.data());
          error += kernels().dot(x + i, rough, weights, count);
          squares += kernels().dot(x + i, rough, weighted.data(), count);
        }
      });
    }
    means_[j] = rough + error;
    const double variance = squares - error * error;
    const double noise = sparse(j) != nullptr ? 1e-10 : kConstantSpread;
    variances_[j] = variance > squared(noise * rough) ? variance : 0;
  }

  WeightedRows data_;
  Index mean_entries_ = 0;  // of a column
  Index rows_;
  Vector held_out_weights_;
  Vector scratch_;
  SparseRows thin_rows_;
  Indices thin_position_;  // by column, or -1
};

}  // namespace

std::unique_ptr<Moments> moments_of_rows(const Design& design, const double* weights,
                                         const int* folds, int fold, bool intercept) {
  return std::make_unique<RowMoments>(design, weights, folds, fold, intercept);
}

}  // namespace whylm
