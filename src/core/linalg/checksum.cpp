#include "core/linalg/checksum.h"

#include <cstring>

namespace whylm {
namespace {

// The shift brings high bits back down.
std::uint64_t mix(std::uint64_t state, std::uint64_t value) {
  const std::uint64_t product = (state ^ value) * kHashMultiplier;
  return product ^ (product >> 32U);
}

// Mixes a column into the hashes of at most kTileRows rows, and returns its magnitude there.
double mix_column(const Column& column, Rows rows, std::uint64_t* hashes) {
  std::array<double, kTileRows> scratch;
  const double* values = column.unshifted(rows, scratch.data());
  const Extent extent = kernels().extent(values, rows.count);
  for (Index i = 0; i < rows.count; ++i) {
    // Arithmetic also gives R's NA one spelling.
    const double value = values[i] - column.shift;
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof(bits));
    hashes[i] = mix(hashes[i], bits);
  }
  if (extent.finite) return extent.largest;
  return kInfinity;
}

}  // namespace

Checksum checksum(const Design& design) {
  const auto sum_part = [&](Rows part) {
    Checksum found{0, Vector(design.width())};
    for_each_tile(part, [&](Rows rows) {
      std::array<std::uint64_t, kTileRows> hashes{};
      for (Index j = 0; j < design.width(); ++j) {
        found.magnitudes[j] =
            std::max(found.magnitudes[j], mix_column(design.column(j), rows, hashes.data()));
      }
      for (Index i = 0; i < rows.count; ++i) found.total += mix(hashes[i], 1);
    });
    return found;
  };
  const auto merge = [](Checksum& into, const Checksum& from) {
    into.total += from.total;
    for (Index j = 0; j < length(into.magnitudes); ++j) {
      into.magnitudes[j] = std::max(into.magnitudes[j], from.magnitudes[j]);
    }
  };
  return reduce_parts(design.all_rows(), 4 * design.width(), 0, sum_part, merge);
}

void row_hashes(const Design& design, double* out) {
  for_each_tile(design.all_rows(), [&](Rows rows) {
    std::array<std::uint64_t, kTileRows> hashes{};
    for (Index j = 0; j < design.width(); ++j) mix_column(design.column(j), rows, hashes.data());
    for (Index i = 0; i < rows.count; ++i) {
      const std::uint64_t bits = mix(hashes[i], 1) >> 2U;
      std::memcpy(out + rows.begin + i, &bits, sizeof(bits));
    }
  });
}

std::uint64_t hash_text(const char* text) {
  std::uint64_t hash = 1;
  for (; *text != '\0'; ++text) hash = mix(hash, static_cast<unsigned char>(*text));
  return hash;
}

}  // namespace whylm
