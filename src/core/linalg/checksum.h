#pragma once

#include <cstdint>

#include "core/linalg/design.h"

namespace whylm {

// A hash of each row's values, summed over the rows: the same for any order or chunking of them.
std::uint64_t checksum(const Design& design);

std::uint64_t hash_text(const char* text);

}  // namespace whylm
