#include <cstdint>

#include "bind.h"
#include "core/linalg/checksum.h"

using namespace whylm;
using namespace whylm::bind;

// Positions `first` and `codes` with text == text[first][codes]. R keeps one copy of each string,
// so addresses tell most repeats. A value may recur in `first`: the caller matches those by value.
// [[Rcpp::export(rng = false)]]
SEXP core_repeated_text(SEXP text) {
  return guarded([&] {
    require(Rf_isString(text));
    const Index size = Rf_xlength(text);
    const SEXP* strings = STRING_PTR_RO(text);
    const Rcpp::RObject codes = allocate(INTSXP, size);
    int* code = INTEGER(codes);
    const unsigned bits = size > 4096 ? 16 : 8;
    std::vector<int> code_in_slot(std::size_t{1} << bits);
    Indices first;
    for (Index i = 0; i < size; ++i) {
      const std::uint64_t address = reinterpret_cast<std::uintptr_t>(strings[i]);
      int& known = code_in_slot[address * kHashMultiplier >> (64 - bits)];
      if (known == 0 || strings[first[known - 1]] != strings[i]) {
        first.push_back(i);
        known = static_cast<int>(first.size());
      }
      code[i] = known;
    }
    return named_list({{"first", to_r(first)}, {"codes", codes}});
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_hash_text(SEXP text) {
  return guarded([&] {
    require(Rf_isString(text));
    const Output out(Rf_xlength(text));
    for (Index i = 0; i < out.span.rows; ++i) {
      out.span.data[i] = static_cast<double>(hash_text(CHAR(STRING_ELT(text, i))) >> 11U);
    }
    return out.object;
  });
}
