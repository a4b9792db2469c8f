#include "core/linalg/checksum.h"

#include <cstring>

namespace whylm {
namespace {

// The shift brings high bits back down.
std::uint64_t mix(std::uint64_t state, std::uint64_t value) {
  const std::uint64_t product = (state ^ value) * kHashMultiplier;
  return product ^ (product >> 32U);
}

}  // namespace

std::uint64_t checksum(const Design& design) {
  const auto sum_part = [&](Rows part) {
    std::uint64_t total = 0;
    for_each_tile(part, [&](Rows rows) {
      std::array<std::uint64_t, kTileRows> hashes{};
      std::array<double, kTileRows> values{};
      for (Index j = 0; j < design.width(); ++j) {
        design.column(j).fill(rows, values.data());
        for (Index i = 0; i < kTileRows; ++i) {
          std::uint64_t bits = 0;
          std::memcpy(&bits, &values[i], sizeof(bits));
          hashes[i] = mix(hashes[i], bits);
        }
      }
      for (Index i = 0; i < rows.count; ++i) total += mix(hashes[i], 1);
    });
    return total;
  };
  return reduce_parts(design.all_rows(), 4 * design.width(), 0, sum_part,
                      [](std::uint64_t& into, std::uint64_t from) { into += from; });
}

std::uint64_t hash_text(const char* text) {
  std::uint64_t hash = 1;
  for (; *text != '\0'; ++text) hash = mix(hash, static_cast<unsigned char>(*text));
  return hash;
}

}  // namespace whylm
