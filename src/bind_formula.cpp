#include <algorithm>
#include <unordered_set>
#include <vector>

#include "bind.h"

using namespace whylm;
using namespace whylm::bind;

namespace {

using Symbols = std::vector<SEXP>;

bool has(const Symbols& symbols, SEXP symbol) {
  return std::find(symbols.begin(), symbols.end(), symbol) != symbols.end();
}

bool is_call_to(SEXP expr, const char* name) {
  return TYPEOF(expr) == LANGSXP && CAR(expr) == Rf_install(name);
}

void add_symbols(SEXP expr, bool called, Symbols& found);

// Arguments are not read from outside, nor is a local once it has been assigned.
void add_symbols_of_function(SEXP expr, bool called, Symbols& found) {
  Symbols own;
  for (SEXP formal = CADR(expr); formal != R_NilValue; formal = CDR(formal)) {
    own.push_back(TAG(formal));
  }
  const auto read = [&](SEXP step) {
    const bool assigns =
        (is_call_to(step, "<-") || is_call_to(step, "=")) && Rf_isSymbol(CADR(step));
    Symbols inner;
    add_symbols(assigns ? CADDR(step) : step, called, inner);
    std::copy_if(inner.begin(), inner.end(), std::back_inserter(found),
                 [&](SEXP symbol) { return !has(own, symbol); });
    if (assigns) own.push_back(CADR(step));
  };
  SEXP body = CADDR(expr);
  if (is_call_to(body, "{")) {
    for (SEXP step = CDR(body); step != R_NilValue; step = CDR(step)) read(CAR(step));
  } else {
    read(body);
  }
  for (SEXP formal = CADR(expr); formal != R_NilValue; formal = CDR(formal)) read(CAR(formal));
}

void add_symbols(SEXP expr, bool called, Symbols& found) {
  if (Rf_isSymbol(expr) && !called && expr != R_MissingArg) found.push_back(expr);
  if (TYPEOF(expr) != LANGSXP) return;
  if (is_call_to(expr, "function")) return add_symbols_of_function(expr, called, found);
  if (!Rf_isSymbol(CAR(expr))) {
    add_symbols(CAR(expr), called, found);
  } else if (called) {
    found.push_back(CAR(expr));
  }
  if (is_call_to(expr, "::") || is_call_to(expr, ":::")) return;
  const bool selects = is_call_to(expr, "$") || is_call_to(expr, "@");
  for (SEXP rest = CDR(expr); rest != R_NilValue; rest = selects ? R_NilValue : CDR(rest)) {
    add_symbols(CAR(rest), called, found);
  }
}

Rcpp::RObject symbol_names(SEXP expr, bool called) {
  Symbols found;
  add_symbols(expr, called, found);
  std::unordered_set<SEXP> seen;
  const auto is_repeat = [&](SEXP symbol) { return !seen.insert(symbol).second; };
  found.erase(std::remove_if(found.begin(), found.end(), is_repeat), found.end());
  if (found.empty()) return R_NilValue;
  Rcpp::RObject names = allocate(STRSXP, length(found));
  for (Index i = 0; i < length(found); ++i) SET_STRING_ELT(names, i, PRINTNAME(found[i]));
  return names;
}

const char* plain_kind(SEXP x) {
  const auto lacks = [&](SEXP name) { return Rf_isNull(Rf_getAttrib(x, name)); };
  if (Rf_isObject(x) != 0 || !Rf_isVectorAtomic(x) || !lacks(R_DimSymbol)) return nullptr;
  if (Rf_isLogical(x)) return "logical";
  if (Rf_isString(x)) return "character";
  return Rf_isReal(x) || Rf_isInteger(x) ? "numeric" : nullptr;
}

}  // namespace

// For each of a list of expressions, the symbols that it reads as values, or else calls.
// [[Rcpp::export(rng = false)]]
SEXP core_symbols(SEXP exprs, bool called) {
  return guarded([&] {
    require(TYPEOF(exprs) == VECSXP);
    const Rcpp::RObject found = allocate(VECSXP, Rf_xlength(exprs));
    for (Index i = 0; i < Rf_xlength(exprs); ++i) {
      SET_VECTOR_ELT(found, i, symbol_names(VECTOR_ELT(exprs, i), called));
    }
    Rf_setAttrib(found, R_NamesSymbol, Rf_getAttrib(exprs, R_NamesSymbol));
    return found;
  });
}

// For each of a list of columns: its class in a model frame if it is a vector with no class of its
// own, and otherwise NA. R code need look only at those others.
// [[Rcpp::export(rng = false)]]
SEXP core_plain_kinds(SEXP items) {
  return guarded([&] {
    require(TYPEOF(items) == VECSXP);
    const Rcpp::RObject kinds = allocate(STRSXP, Rf_xlength(items));
    for (Index i = 0; i < Rf_xlength(items); ++i) {
      const char* kind = plain_kind(VECTOR_ELT(items, i));
      SET_STRING_ELT(kinds, i, kind != nullptr ? Rf_mkChar(kind) : NA_STRING);
    }
    return kinds;
  });
}

// The name of each of a list of expressions, or NA unless it is a symbol.
// [[Rcpp::export(rng = false)]]
SEXP core_symbol_names(SEXP exprs) {
  return guarded([&] {
    require(TYPEOF(exprs) == VECSXP);
    const Rcpp::RObject names = allocate(STRSXP, Rf_xlength(exprs));
    for (Index i = 0; i < Rf_xlength(exprs); ++i) {
      SEXP expr = VECTOR_ELT(exprs, i);
      SET_STRING_ELT(names, i, Rf_isSymbol(expr) ? PRINTNAME(expr) : NA_STRING);
    }
    return names;
  });
}
