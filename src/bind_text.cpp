#include <cstdint>
#include <cstring>
#include <string_view>

#include "bind.h"
#include "core/linalg/checksum.h"

using namespace whylm;
using namespace whylm::bind;

namespace {

template <typename Value>
Rcpp::RObject repeats(const Value* values, Index size) {
  const auto bits_of = [&](Index i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, values + i, sizeof(Value));  // NOLINT(bugprone-sizeof-expression)
    return bits;
  };
  const Rcpp::RObject codes = allocate(INTSXP, size);
  int* code = INTEGER(codes);
  const unsigned slot_bits = size > 4096 ? 16 : 8;
  // Whole numbers in a short range, such as ids, each get a slot of their own.
  std::int64_t least = 0;
  std::int64_t range = 0;
  if constexpr (std::is_same_v<Value, int>) {
    if (size > 4096) {
      const auto [low, high] = std::minmax_element(values, values + size);
      least = *low;
      range = *high - least < size ? *high - least + 1 : 0;
    }
  }
  std::vector<int> code_in_slot(range > 0 ? range : std::size_t{1} << slot_bits);
  Indices first;
  for (Index i = 0; i < size; ++i) {
    const std::uint64_t bits = bits_of(i);
    std::uint64_t slot = (bits ^ bits >> 32U) * kHashMultiplier >> (64 - slot_bits);
    if constexpr (std::is_same_v<Value, int>) slot = range > 0 ? values[i] - least : slot;
    int& known = code_in_slot[slot];
    if (known == 0 || (range == 0 && bits_of(first[known - 1]) != bits)) {
      first.push_back(i);
      known = static_cast<int>(first.size());
    }
    code[i] = known;
  }
  return named_list({{"first", to_r(first)}, {"codes", codes}});
}

}  // namespace

// Positions `first` and `codes` with x == x[first][codes]. Bits tell most repeats, also of text,
// since R keeps one copy of each string. A value may recur in `first`: the caller matches those.
// [[Rcpp::export(rng = false)]]
SEXP core_repeats(SEXP x) {
  return guarded([&] {
    const Index size = Rf_xlength(x);
    if (Rf_isString(x)) return repeats(STRING_PTR_RO(x), size);
    if (Rf_isReal(x)) return repeats(REAL_RO(x), size);
    require(TYPEOF(x) == INTSXP || TYPEOF(x) == LGLSXP);
    return repeats(INTEGER_RO(x), size);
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

// The position of the first entry of `record` that `fields` does not name, or gives other types
// for. Zero if there is none. NULL is of every type.
// [[Rcpp::export(rng = false)]]
int core_faulty_field(SEXP record, SEXP fields) {
  SEXP names = Rf_getAttrib(record, R_NamesSymbol);
  for (int i = 0; i < Rf_length(names); ++i) {
    SEXP types = field(fields, CHAR(STRING_ELT(names, i)));
    const SEXPTYPE type = TYPEOF(VECTOR_ELT(record, i));
    bool allowed = type == NILSXP && !Rf_isNull(types);
    for (int k = 0; k < Rf_length(types) && !allowed; ++k) {
      allowed = std::string_view(Rf_type2char(type)) == CHAR(STRING_ELT(types, k));
    }
    if (!allowed) return i + 1;
  }
  return 0;
}
