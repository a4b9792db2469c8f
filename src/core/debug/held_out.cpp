#include "core/debug/held_out.h"

#include "core/inference/sandwich.h"
#include "core/linalg/rows_by_group.h"
#include "core/linalg/spectrum.h"

// Rows are q = x R^-1, and they and their residuals e carry the roots of the weights.
namespace whylm {
namespace {

// Below this, a pivot may hide a direction that the remaining rows do not cover.
constexpr double kSafePivot = 1e-5;
// A row leans on such a direction if this share of its squared length lies along it.
constexpr double kLeaning = 1e-12;

double dot(const double* x, const double* y, Index n) { return kernels().dot(x, 0, y, n); }

// Replaces b by the solution of A x = b for a semidefinite A, and gives the null vectors of A.
std::vector<Vector> solve_semidefinite(const Matrix& a, Vector& b) {
  const Index size = a.rows();
  Matrix upper = a;
  Index done = 0;
  for (; done < size; ++done) {
    if (done % 64 == 63) checkpoint();
    double* column = upper.column(done);
    forward_substitute(upper.in(), done, column);
    const double pivot = column[done] - dot(column, column, done);
    if (!(pivot > kSafePivot)) break;
    column[done] = std::sqrt(pivot);
  }
  if (done == size) {
    forward_substitute(upper.in(), size, b.data());
    back_substitute(upper.in(), size, b.data());
    return {};
  }
  const Spectrum spectrum = symmetric_spectrum(a.in());
  std::vector<Vector> null;
  Vector x(size);
  for (Index k = 0; k < size; ++k) {
    const double* axis = spectrum.vectors.column(k);
    if (spectrum.values[k] < 1 - kLeverageOne) {
      null.emplace_back(axis, axis + size);
    } else {
      kernels().add_scaled(axis, 0, dot(axis, b.data(), size) / spectrum.values[k], size, x.data());
    }
  }
  b = x;
  return null;
}

class FoldSolver {
 public:
  FoldSolver(const FittedRows& fit, double missing, double* out)
      : fit_(fit), width_(fit.design.width()), missing_(missing), out_(out) {}

  // Adds `sign` times the rows' q'q to `gram` and q'e to `score`.
  void add_sums(Rows fold, double sign, Matrix& gram, Vector& score) const {
    GramAccumulator sum(width_);
    each_tile(fold, [&](Rows rows, Tile& tile, const double* residuals) {
      sum.add(tile.view(rows.count));
      for (Index j = 0; j < width_; ++j)
        score[j] += sign * dot(tile.column(j), residuals, rows.count);
    });
    kernels().add_scaled(std::move(sum).result().column(0), 0, sign, width_ * width_,
                         gram.column(0));
  }

  // Predicts the fold from the rows whose sums are given.
  void predict(Rows fold, const Matrix& gram, Vector change) const {
    const std::vector<Vector> uncovered = solve_semidefinite(gram, change);
    each_tile(fold, [&](Rows rows, Tile& tile, double* errors) {
      const auto subtract = [&](const Vector& multipliers, double* values) {
        for (Index j = 0; j < width_; ++j)
          kernels().add_scaled(tile.column(j), 0, -multipliers[j], rows.count, values);
      };
      subtract(change, errors);
      store(rows, errors);
      std::array<double, kTileRows> squares;
      if (!uncovered.empty()) row_dots(tile, tile, width_, rows.count, squares.data());
      for (const Vector& direction : uncovered) {
        std::array<double, kTileRows> along{};
        subtract(direction, along.data());
        for (Index i = 0; i < rows.count; ++i) {
          if (along[i] * along[i] > kLeaning * squares[i]) out_[rows[i]] = missing_;
        }
      }
    });
  }

  // A fold with fewer rows than columns is cheaper to solve as (I - q q') errors = e.
  void leave_out(Rows fold) const {
    const bool is_small = fold.count <= std::min(width_, kTileRows);
    const Index size = is_small ? fold.count : width_;
    Matrix rest(size, size);
    for (Index i = 0; i < size; ++i) rest(i, i) = 1;
    if (!is_small) {
      Vector score(width_);
      add_sums(fold, -1, rest, score);
      return predict(fold, rest, score);
    }
    each_tile(fold, [&](Rows rows, Tile& tile, const double* residuals) {
      for (Index j = 0; j < width_; ++j) {
        const double* q = tile.column(j);
        for (Index i = 0; i < size; ++i) kernels().add_scaled(q, 0, -q[i], size, rest.column(i));
      }
      Vector errors(residuals, residuals + size);
      const std::vector<Vector> uncovered = solve_semidefinite(rest, errors);
      store(rows, errors.data());
      for (const Vector& direction : uncovered) {
        for (Index i = 0; i < size; ++i) {
          if (direction[i] * direction[i] > kLeaning * (1 - rest(i, i))) out_[rows[i]] = missing_;
        }
      }
    });
  }

 private:
  double root(Index row) const {
    return fit_.weights != nullptr ? std::sqrt(fit_.weights[row]) : 1;
  }

  void store(Rows rows, const double* errors) const {
    for (Index i = 0; i < rows.count; ++i) out_[rows[i]] = errors[i] / root(rows[i]);
  }

  template <typename Body>
  void each_tile(Rows fold, Body body) const {
    Tile tile(fold.count, width_);
    std::array<double, kTileRows> residuals;
    for_each_tile(fold, [&](Rows rows) {
      fit_.design.fill_weighted(rows, fit_.weights, tile);
      fit_.triangle.whiten(tile.view(rows.count));
      for (Index i = 0; i < rows.count; ++i) residuals[i] = fit_.residuals[rows[i]] * root(rows[i]);
      body(rows, tile, residuals.data());
    });
  }

  const FittedRows& fit_;
  Index width_;
  double missing_;
  double* out_;
};

}  // namespace

void held_out_errors(const FittedRows& fit, Groups folds, bool rolling, double missing,
                     double* out) {
  const Index width = fit.design.width();
  const RowsByGroup members(folds, fit.design.all_rows());
  const FoldSolver solver(fit, missing, out);
  if (!rolling) {
    parallel_for(folds.count, static_cast<double>(fit.design.rows() * width * width),
                 [&](Index g) { solver.leave_out(members.of(g)); });
    return;
  }
  Matrix gram(width, width);
  Vector score(width);
  for (Index g = 0; g < folds.count; ++g) {
    solver.predict(members.of(g), gram, score);
    solver.add_sums(members.of(g), 1, gram, score);
  }
}

}  // namespace whylm
