#include <cstring>

#include "bind.h"

namespace whylm::bind {
namespace {

// The columns that one variable contributes to a term. See design_view() in R/input-views.R.
std::vector<Part> variable_parts(SEXP values, SEXP coding, Index rows) {
  std::vector<Part> parts;
  if (Rf_isS4(values)) {
    SEXP starts = R_do_slot(values, Rf_install("p"));
    const int* start = INTEGER_RO(starts);
    const int* stored_rows = INTEGER_RO(R_do_slot(values, Rf_install("i")));
    const double* stored = REAL_RO(R_do_slot(values, Rf_install("x")));
    for (Index j = 0; j + 1 < Rf_xlength(starts); ++j) {
      parts.push_back({Part::Kind::kSparse, stored + start[j], stored_rows + start[j],
                       start[j + 1] - start[j]});
    }
    return parts;
  }
  require(Rf_nrows(values) == rows && (TYPEOF(values) == REALSXP || TYPEOF(values) == INTSXP));
  if (Rf_isNull(coding)) {
    for (Index j = 0; j < (Rf_isMatrix(values) ? Rf_ncols(values) : 1); ++j) {
      parts.push_back(TYPEOF(values) == REALSXP
                          ? Part{Part::Kind::kReal, REAL_RO(values) + j * rows}
                          : Part{Part::Kind::kInteger, nullptr, INTEGER_RO(values) + j * rows});
    }
    return parts;
  }
  require(TYPEOF(values) == INTSXP);
  const int levels = Rf_length(Rf_getAttrib(values, R_LevelsSymbol));
  if (TYPEOF(coding) == INTSXP) {
    for (const Index level : as_indices(coding, levels)) {
      parts.push_back({Part::Kind::kIndicator, nullptr, INTEGER_RO(values), levels,
                       static_cast<int>(level + 1)});
    }
    return parts;
  }
  const MatrixIn contrasts = as_matrix(coding, levels);
  for (Index j = 0; j < contrasts.columns; ++j) {
    parts.push_back({Part::Kind::kLookup, contrasts.column(j), INTEGER_RO(values), levels});
  }
  return parts;
}

// As in model.matrix(), the term's first variable varies fastest.
void append_term(SEXP term, SEXP variables, Index rows, std::vector<Column>& design) {
  std::vector<Column> columns(1);
  const Indices used = as_indices(field(term, "variables"), Rf_xlength(variables));
  for (Index k = 0; k < length(used); ++k) {
    std::vector<Column> crossed;
    SEXP coding = VECTOR_ELT(field(term, "codings"), k);
    const std::vector<Part> parts = variable_parts(VECTOR_ELT(variables, used[k]), coding, rows);
    crossed.reserve(parts.size() * columns.size());
    for (const Part& part : parts) {
      for (const Column& column : columns) {
        crossed.push_back(column);
        crossed.back().parts.push_back(part);
      }
    }
    columns = std::move(crossed);
  }
  design.insert(design.end(), std::make_move_iterator(columns.begin()),
                std::make_move_iterator(columns.end()));
}

// See less_effects() in R/input-views.R.
void subtract_effects(SEXP absorbed, Index rows, std::vector<Column>& columns) {
  SEXP codes = field(absorbed, "codes");
  SEXP tables = field(absorbed, "tables");
  require(TYPEOF(codes) == VECSXP && TYPEOF(tables) == VECSXP &&
          Rf_xlength(codes) == Rf_xlength(tables));
  for (Index k = 0; k < Rf_xlength(codes); ++k) {
    const Groups groups = as_groups(VECTOR_ELT(codes, k), rows);
    const MatrixIn table = as_matrix(VECTOR_ELT(tables, k));
    const Indices own = as_indices(field(absorbed, "columns"), table.rows);
    require(groups.count <= table.columns && own.size() <= columns.size());
    for (Index j = 0; j < length(own); ++j)
      columns[j].absorbed.push_back({groups.codes, table.data + own[j], table.rows});
  }
}

}  // namespace

void require(bool condition) {
  if (!condition) throw Error("object", "This object is damaged. Fit the model again.");
}

SEXP field(SEXP list, const char* name) {
  require(TYPEOF(list) == VECSXP);
  SEXP names = Rf_getAttrib(list, R_NamesSymbol);
  for (Index i = 0; i < Rf_xlength(names); ++i) {
    if (std::strcmp(CHAR(STRING_ELT(names, i)), name) == 0) return VECTOR_ELT(list, i);
  }
  return R_NilValue;
}

double number_field(SEXP list, const char* name) { return Rf_asReal(field(list, name)); }

bool flag_field(SEXP list, const char* name) { return Rf_asLogical(field(list, name)) == TRUE; }

Family as_family(SEXP codes) {
  const Indices at = as_indices(codes, static_cast<Index>(Family::Link::kRoot) + 1);
  require(length(at) == 2 && at[0] <= static_cast<Index>(Family::Variance::kNegativeBinomial));
  return {static_cast<Family::Variance>(at[0]), static_cast<Family::Link>(at[1]),
          Rf_asReal(Rf_getAttrib(codes, Rf_install("theta")))};
}

Design as_design(SEXP view) {
  if (Rf_isMatrix(view)) return Design::of_matrix(as_matrix(view));
  const Index rows = Rf_asInteger(field(view, "rows"));
  SEXP terms = field(view, "terms");
  std::vector<Column> columns;
  for (Index t = 0; t < Rf_xlength(terms); ++t) {
    append_term(VECTOR_ELT(terms, t), field(view, "variables"), rows, columns);
  }
  if (SEXP chosen = field(view, "columns"); !Rf_isNull(chosen)) {
    const Indices picks = as_indices(chosen, length(columns));
    Indices uses(columns.size());
    for (const Index j : picks) ++uses[j];
    std::vector<Column> selected;
    selected.reserve(picks.size());
    for (const Index j : picks)
      selected.push_back(--uses[j] > 0 ? columns[j] : std::move(columns[j]));
    columns = std::move(selected);
  }
  const MatrixIn shift = as_matrix(field(view, "shift"), length(columns));
  for (Index j = 0; j < shift.rows; ++j) columns[j].shift = shift.data[j];
  if (SEXP absorbed = field(view, "absorbed"); !Rf_isNull(absorbed))
    subtract_effects(absorbed, rows, columns);
  return {rows, std::move(columns)};
}

Groups as_groups(SEXP codes, Index rows) {
  require(TYPEOF(codes) == INTSXP && Rf_xlength(codes) == rows);
  if (rows == 0) return {nullptr, 0};
  const int* values = INTEGER_RO(codes);
  int lowest = values[0];
  int highest = values[0];
  for (Index i = 0; i < rows; ++i) {
    lowest = std::min(lowest, values[i]);
    highest = std::max(highest, values[i]);
  }
  require(lowest >= 1);
  return {values, highest};
}

MatrixIn as_matrix(SEXP values) {
  if (Rf_isNull(values)) return {};
  require(TYPEOF(values) == REALSXP);
  if (REAL_OR_NULL(values) == nullptr) {
    // Writing out deferred values may fail or be interrupted, and R then jumps.
    Rcpp::unwindProtect([=] { return REAL_RO(values) != nullptr ? values : R_NilValue; });
  }
  return {REAL_RO(values), Rf_nrows(values), Rf_isMatrix(values) ? Rf_ncols(values) : 1};
}

MatrixIn as_matrix(SEXP values, Index rows) {
  const MatrixIn matrix = as_matrix(values);
  require(Rf_isNull(values) || matrix.rows == rows);
  return matrix;
}

Matrix as_square(SEXP values, Index size) {
  Matrix square(size, size);
  if (size == 0) return square;
  const MatrixIn given = as_matrix(values, size);
  require(given.columns == size);
  std::copy_n(given.data, size * size, square.column(0));
  return square;
}

const double* as_weights(SEXP weights, Index rows) { return as_matrix(weights, rows).data; }

Vector as_vector(SEXP values) {
  const MatrixIn matrix = as_matrix(values);
  return {matrix.data, matrix.data + matrix.rows * matrix.columns};
}

Indices as_indices(SEXP positions, Index size) {
  require(TYPEOF(positions) == INTSXP);
  Indices indices(Rf_xlength(positions));
  for (Index i = 0; i < length(indices); ++i) {
    indices[i] = static_cast<Index>(INTEGER_ELT(positions, i)) - 1;
    require(indices[i] >= 0 && indices[i] < size);
  }
  return indices;
}

// R's allocator jumps on failure; unwindProtect() lets destructors run first.
Rcpp::RObject allocate(SEXPTYPE type, Index size) {
  return Rcpp::unwindProtect([=] { return Rf_allocVector(type, size); });
}

Output::Output(Index size) : object(allocate(REALSXP, size)), span{REAL(object), size, 1} {
  expect_large_write(span.data, size * sizeof(double));
}

Output::Output(Index rows, Index columns) : Output(rows * columns) {
  span = {span.data, rows, columns};
  object.attr("dim") = Rcpp::Dimension(rows, columns);
}

Rcpp::RObject to_r(const Matrix& matrix) {
  const Output out(matrix.rows(), matrix.columns());
  std::copy_n(matrix.column(0), matrix.rows() * matrix.columns(), out.span.data);
  return out.object;
}

Rcpp::RObject to_r(const Vector& values) {
  const Output out(length(values));
  std::copy(values.begin(), values.end(), out.span.data);
  return out.object;
}

Rcpp::RObject to_r(const Indices& indices) {
  Rcpp::RObject positions = allocate(INTSXP, length(indices));
  for (Index i = 0; i < length(indices); ++i)
    INTEGER(positions)[i] = static_cast<int>(indices[i] + 1);
  return positions;
}

Rcpp::RObject to_r(double value) { return Rf_ScalarReal(value); }

Rcpp::RObject to_r(bool value) { return Rf_ScalarLogical(static_cast<int>(value)); }

Rcpp::RObject named_list(std::initializer_list<std::pair<const char*, Rcpp::RObject>> fields) {
  const auto size = static_cast<Index>(fields.size());
  Rcpp::RObject list(Rf_allocVector(VECSXP, size));
  const Rcpp::RObject names(Rf_allocVector(STRSXP, size));
  Index i = 0;
  for (const auto& [name, value] : fields) {
    SET_VECTOR_ELT(list, i, value);
    SET_STRING_ELT(names, i++, Rf_mkChar(name));
  }
  Rf_setAttrib(list, R_NamesSymbol, names);
  return list;
}

}  // namespace whylm::bind
