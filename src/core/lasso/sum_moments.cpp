#include "core/lasso/moments.h"

namespace whylm {
namespace {

class SumMoments final : public Moments {
 public:
  SumMoments(MatrixIn sums, const Vector& shift, MatrixIn held_out, bool intercept)
      : Moments(sums.rows - 2, intercept), sums_(sums), held_out_(held_out), weight_(sums(0, 0)) {
    for (Index j = 0; j <= width(); ++j) {
      const double square = sums(j + 1, j + 1) / weight_;
      means_[j] = sums(j + 1, 0) / weight_;
      const double variance = square - means_[j] * means_[j];
      const double noise = 1e-13 * square + std::pow(kConstantSpread * shift[j + 1], 2);
      variances_[j] = variance > noise ? variance : 0;
    }
  }

  void products(Index j, const Indices& columns, double* out) override {
    const double* sums = sums_.column(j + 1) + 1;
    for (Index k = 0; k < length(columns); ++k) {
      out[k] = sums[columns[k]] / weight_ - centre(j) * centre(columns[k]);
    }
  }

  Matrix gradients(const std::vector<SparseCoefficients>& solutions,
                   const Indices& columns) const override {
    Matrix out(length(solutions), length(columns));
    for (Index s = 0; s < length(solutions); ++s) {
      checkpoint();
      const Vector multipliers = residual_multipliers(solutions[s]);
      const double mean_residual = product(sums_, 0, multipliers) / weight_;
      const Vector products = column_products(columns, multipliers);
      for (Index k = 0; k < length(columns); ++k) {
        out(s, k) = products[k] / weight_ - centre(columns[k]) * mean_residual;
      }
    }
    return out;
  }

  double held_out_error(const SparseCoefficients& solution) const override {
    const Vector multipliers = residual_multipliers(solution);
    double squares = 0;
    for (Index j = 0; j < held_out_.columns; ++j) {
      if (multipliers[j] != 0) squares += multipliers[j] * product(held_out_, j, multipliers);
    }
    return std::max(squares, 0.0) / held_out_(0, 0);
  }

 private:
  // The residual is [1, X, y] times these.
  Vector residual_multipliers(const SparseCoefficients& solution) const {
    Vector multipliers(sums_.rows);
    multipliers.front() = -centre(width());
    multipliers.back() = 1;
    for (Index k = 0; k < length(solution.columns); ++k) {
      multipliers[solution.columns[k] + 1] = -solution.values[k];
      multipliers.front() += solution.values[k] * centre(solution.columns[k]);
    }
    return multipliers;
  }

  // The sums are symmetric, so it is enough to read the columns asked for, or those multiplied, or
  // one triangle.
  Vector column_products(const Indices& columns, const Vector& multipliers) const {
    const Index size = sums_.rows;
    Indices used;
    for (Index j = 0; j < size; ++j) {
      if (multipliers[j] != 0) used.push_back(j);
    }
    Vector all;
    if (2 * std::min(length(used), length(columns)) > size) {
      all = add_up(size, [&](Index j, double* out) {
        out[j] += kernels().dot(sums_.column(j), 0, multipliers.data(), j + 1);
        if (multipliers[j] != 0) kernels().add_scaled(sums_.column(j), 0, multipliers[j], j, out);
      });
    } else if (length(used) < length(columns)) {
      all = add_up(length(used), [&](Index k, double* out) {
        kernels().add_scaled(sums_.column(used[k]), 0, multipliers[used[k]], size, out);
      });
    } else {
      all = add_up(length(columns), [&](Index k, double* out) {
        out[columns[k] + 1] = product(sums_, columns[k] + 1, multipliers);
      });
    }
    Vector products;
    for (const Index j : columns) products.push_back(all[j + 1]);
    return products;
  }

  // The total of what step(k, out) adds to a vector as long as a column, for each k below `count`.
  template <typename Step>
  Vector add_up(Index count, Step step) const {
    constexpr Index kShare = 128;
    const Index tasks = round_up(count, 2 * kShare) / kShare;
    Matrix parts(sums_.rows, tasks);
    parallel_for(tasks, static_cast<double>(count * sums_.rows), [&](Index turn) {
      const Index task = tasks - 1 - turn;  // later columns may cost more
      for (Index k = count * task / tasks; k < count * (task + 1) / tasks; ++k) {
        step(k, parts.column(task));
      }
    });
    Vector total(sums_.rows);
    for (Index task = 0; task < tasks; ++task) {
      kernels().add_scaled(parts.column(task), 0, 1, sums_.rows, total.data());
    }
    return total;
  }

  static double product(MatrixIn sums, Index j, const Vector& multipliers) {
    return kernels().dot(sums.column(j), 0, multipliers.data(), sums.rows);
  }

  MatrixIn sums_;
  MatrixIn held_out_;
  double weight_;
};

}  // namespace

std::unique_ptr<Moments> moments_of_sums(MatrixIn sums, const Vector& shift, MatrixIn held_out,
                                         bool intercept) {
  return std::make_unique<SumMoments>(sums, shift, held_out, intercept);
}

}  // namespace whylm
