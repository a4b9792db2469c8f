#pragma once

#include <cstdint>

#include "core/linalg/design.h"

namespace whylm {

// 2^64 over the golden ratio.
constexpr std::uint64_t kHashMultiplier = 0x9E3779B97F4A7C15U;

struct Checksum {
  // A hash of each row's values, summed over the rows: the same for any order or chunking of them.
  std::uint64_t total = 0;
  // Found on the way: each column's largest absolute value, or infinity if one is not finite.
  Vector magnitudes;
};

Checksum checksum(const Design& design);

// The same hash of each row, as 62 bits of a finite double.
void row_hashes(const Design& design, double* out);

std::uint64_t hash_text(const char* text);

}  // namespace whylm
