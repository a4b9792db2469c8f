#pragma once

#include "core/glm/family.h"
#include "core/lasso/gram.h"
#include "core/lasso/sparse_rows.h"

namespace whylm {

// The rows of a generalised linear lasso, which all its folds share.
struct GlmData {
  // The design is [1, X, y], and must outlive this. The link is the logit or the log. The pointers
  // may be null.
  GlmData(const Design& given, Family kind, const double* row_weights, const double* row_offset,
          const int* row_folds);

  const Design& design;
  const Family family;
  const double* const weights;
  const double* const offset;
  const int* const folds;
  Vector response;
};

// The loss, which is half the weighted mean deviance of one fold's training rows, and its
// derivatives. Column numbers count within X, and the one after the last is the constant. Mostly
// zero columns and the levels of wide features are read as they are, and the others less their
// centres.
class Likelihood {
 public:
  // Rows whose fold is `fold` are held out.
  Likelihood(const GlmData& data, const Moments& moments, const Features& features, int fold);

  Index rows() const { return data_.design.rows(); }
  bool is_logistic() const { return data_.family.link == Family::Link::kLogit; }
  double shift(Index j) const { return sources_[j].shift; }
  double rough_intercept() const;
  // The size of the terms that a gradient sums.
  double response_size() const { return response_size_; }

  struct Values {
    std::vector<Vector> predictors;  // linear, with the offset
    Vector losses;
    Matrix gradients;  // of minus the loss: a row for each solution, and a column for each column
  };
  // Reads the columns once for all the solutions, which are the columns of `coefficients`.
  Values evaluate(const Indices& columns, const Matrix& coefficients);
  Matrix gradients(const Indices& columns, const std::vector<const Vector*>& predictors);
  double held_out_deviance(const Vector& predictor) const;

  // Second derivatives are all taken at the last linear predictor given here.
  void linearise(const Vector& predictor, double least_curvature);
  // out(i, k) is that for columns[i] and columns[first + k].
  Matrix curvatures(const Indices& columns, Index first);
  // Those among the columns of some wide features.
  LevelProducts level_curvatures(const Features& features, const Indices& wide) const;

  // Rough counts of operations: for one solution's evaluation, and for all the curvatures.
  std::pair<double, double> costs(const Indices& columns) const;

 private:
  // How to read a column, kept side by side because wide data asks so often.
  struct Source {
    const double* plain;
    const Part* thin;
    double shift;
  };

  const Column& column(Index j) const { return data_.design.column(j == width_ ? 0 : j + 1); }
  const Part* thin(Index j) const { return sources_[j].thin; }
  const double* read(Index j, Rows rows, double* scratch) const {
    const double* plain = sources_[j].plain;
    return plain != nullptr ? plain + rows.begin : column(j).unshifted(rows, scratch);
  }
  // Positions among the columns of the dense ones, and of the thin ones.
  std::pair<Indices, Indices> split(const Indices& columns) const;
  TileTerms terms(const Vector& predictor, Rows rows) const;
  double fill_residuals(const Vector& predictor, Rows rows, Index solution);
  void add_dense(const Indices& columns, const Indices& dense, const Matrix& coefficients,
                 Rows rows, std::vector<Vector>& predictors) const;
  void add_dots(Index j, Rows rows, Index solutions, double* out) const;
  Matrix dense_curvatures(const Indices& columns, Index first) const;

  const GlmData& data_;
  const Moments& moments_;
  Index width_;
  std::vector<Source> sources_;
  Vector weights_;  // sum to one
  std::vector<int> held_out_;
  double response_size_ = 0;
  Matrix residuals_;  // weighted, with a column for each solution
  Vector working_weights_;
  SparseRows thin_rows_;
  Indices thin_position_;  // by column, or -1
};

}  // namespace whylm
