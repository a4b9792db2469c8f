#include "bind.h"
#include "core/repair/outliers.h"
#include "core/repair/scorer.h"

using namespace whylm;
using namespace whylm::bind;

namespace {

const Scorer& as_scorer(SEXP pointer) {
  require(TYPEOF(pointer) == EXTPTRSXP && R_ExternalPtrAddr(pointer) != nullptr);
  return *static_cast<const Scorer*>(R_ExternalPtrAddr(pointer));
}

Index as_column(const Scorer& scorer, int column) {
  require(column >= 1 && column <= scorer.judged());
  return column - 1;
}

std::vector<Conversion> as_conversions(SEXP table) {
  const MatrixIn slopes = as_matrix(field(table, "slope"));
  const MatrixIn offsets = as_matrix(field(table, "offset"), slopes.rows);
  const MatrixIn shares = as_matrix(field(table, "share"), slopes.rows);
  require(slopes.rows > 0);
  std::vector<Conversion> conversions(slopes.rows);
  for (Index k = 0; k < slopes.rows; ++k) {
    conversions[k] = {slopes.data[k], offsets.data[k], shares.data[k]};
  }
  return conversions;
}

// score(k, row, column) for each of some cells.
template <typename Score>
Rcpp::RObject score_cells(const Scorer& scorer, SEXP rows, SEXP columns, Score score) {
  const Indices at = as_indices(rows, scorer.table().rows());
  const Indices in = as_indices(columns, scorer.judged());
  require(at.size() == in.size());
  const Output out(length(at));
  for (Index k = 0; k < length(at); ++k) {
    checkpoint_at(k);
    out.span.data[k] = score(k, at[k], in[k]);
  }
  return out.object;
}

}  // namespace

// `response` and `prediction` are columns of `values`, or zero.
// [[Rcpp::export(rng = false)]]
SEXP core_new_scorer(SEXP values, int judged, SEXP fitted, int response, int prediction) {
  return guarded([&] {
    const MatrixIn table = as_matrix(values);
    require(std::max({judged, response, prediction}) <= table.columns);
    return Rcpp::XPtr<Scorer>(new Scorer(
        Table(table, as_indices(fitted, table.rows), response - 1, prediction - 1), judged));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_wild_rows(SEXP values, SEXP fitted) {
  return guarded([&] {
    const MatrixIn table = as_matrix(values);
    return to_r(wild_rows(table, as_indices(fitted, table.rows)));
  });
}

// Each cell's z, given the rest of its row.
// [[Rcpp::export(rng = false)]]
SEXP core_cell_z(SEXP pointer) {
  return guarded([&] {
    const Scorer& scorer = as_scorer(pointer);
    const Output out(scorer.table().rows(), scorer.judged());
    for (Index j = 0; j < scorer.judged(); ++j) {
      const ColumnModel& cells = scorer.model(j);
      const Regression& fit = cells.given_row();
      for (Index i = 0; i < out.span.rows; ++i) {
        out.span(i, j) = cells.is_spread(i)
                             ? fit.noise().pooled_z(fit.residual(fit.expect(i), cells.value(i)))
                             : 0;
      }
    }
    return out.object;
  });
}

// A column as it is and in logs, with NA for a pile at its end.
// [[Rcpp::export(rng = false)]]
SEXP core_column_scales(SEXP pointer, int column) {
  return guarded([&] {
    const Scorer& scorer = as_scorer(pointer);
    const ColumnModel& cells = scorer.model(as_column(scorer, column));
    const Output out(scorer.table().rows(), 2);
    for (Index j = 0; j < 2; ++j) {
      for (Index i = 0; i < out.span.rows; ++i) {
        out.span(i, j) = cells.is_spread(i) ? cells.alone(j == 1).scale()(cells.value(i)) : NA_REAL;
      }
    }
    return out.object;
  });
}

// The width that each column's values are usually rounded to.
// [[Rcpp::export(rng = false)]]
SEXP core_column_steps(SEXP pointer) {
  return guarded([&] {
    const Scorer& scorer = as_scorer(pointer);
    Vector steps(scorer.judged());
    for (Index j = 0; j < scorer.judged(); ++j) steps[j] = scorer.model(j).digits().usual_width();
    return to_r(steps);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_score_slips(SEXP pointer, SEXP rows, SEXP columns, SEXP values) {
  return guarded([&] {
    const Scorer& scorer = as_scorer(pointer);
    const MatrixIn originals = as_matrix(values, Rf_xlength(rows));
    return score_cells(scorer, rows, columns, [&](Index k, Index row, Index column) {
      return scorer.slip(row, column, originals.data[k]);
    });
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_score_swaps(SEXP pointer, SEXP rows, SEXP columns, SEXP seconds) {
  return guarded([&] {
    const Scorer& scorer = as_scorer(pointer);
    const Indices others = as_indices(seconds, scorer.judged());
    return score_cells(scorer, rows, columns, [&](Index k, Index row, Index column) {
      return scorer.swap(row, column, others.at(k));
    });
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_score_total(SEXP pointer, int row, SEXP expected, SEXP tolerances) {
  return guarded([&] {
    const Scorer& scorer = as_scorer(pointer);
    require(row >= 1 && row <= scorer.table().rows() && Rf_xlength(expected) == scorer.judged() &&
            Rf_xlength(tolerances) == scorer.judged());
    return to_r(scorer.total(row - 1, as_vector(expected), as_vector(tolerances)));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_score_code(SEXP pointer, int column, double code, SEXP others) {
  return guarded([&] {
    const Scorer& scorer = as_scorer(pointer);
    return to_r(scorer.code(as_column(scorer, column), code, as_vector(others)));
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_screen_conversions(SEXP pointer, int column, SEXP conversions) {
  return guarded([&] {
    const Scorer& scorer = as_scorer(pointer);
    const Screened best = scorer.screen(as_column(scorer, column), as_conversions(conversions));
    return named_list({{"gain", to_r(best.gain)}, {"rows", to_r(best.rows)}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_score_conversions(SEXP pointer, int column, SEXP conversions, SEXP rows, bool labelled) {
  return guarded([&] {
    const Scorer& scorer = as_scorer(pointer);
    const Converted found = scorer.convert(as_column(scorer, column), as_conversions(conversions),
                                           as_indices(rows, scorer.table().rows()), labelled);
    return named_list({{"at", to_r(static_cast<double>(found.conversion + 1))},
                       {"score", to_r(found.score)},
                       {"rows", to_r(found.rows)},
                       {"strays", to_r(found.strays)}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_gap_p_values(SEXP values, int most) {
  return guarded([&] { return to_r(gap_p_values(as_vector(values), most)); });
}
