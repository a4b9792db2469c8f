#pragma once

#include <cstdint>
#include <cstring>

namespace whylm {

// A value rounded to 30 bits, about nine digits. Rows are ranked by this and then by position, so
// that rounding error, which differs among processors, never decides which row is named.
inline double rank_key(double value) {
  constexpr std::uint64_t kUnit = std::uint64_t{1} << 22;
  std::uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  bits = (bits + kUnit / 2) & ~(kUnit - 1);
  std::memcpy(&value, &bits, sizeof bits);
  return value;
}

}  // namespace whylm
