#include "core/linalg/design.h"

#include <array>
#include <cmath>

namespace whylm {
namespace {

using Scratch = std::array<double, kTileRows>;

template <typename Read>
void gather(Rows rows, double* out, Read read) {
  if (rows.index != nullptr) {
    for (Index i = 0; i < rows.count; ++i) out[i] = read(rows.index[rows.begin + i]);
  } else {
    for (Index i = 0; i < rows.count; ++i) out[i] = read(rows.begin + i);
  }
}

// Calls visit(i, value) for the entries of a sparse column in a run of rows.
template <typename Visit>
void for_each_entry(const Part& part, Rows rows, Visit visit) {
  const int* end = part.codes + part.size;
  for (const int* at = std::lower_bound(part.codes, end, rows.begin); at != end && *at < rows.end();
       ++at) {
    visit(*at - rows.begin, part.values[at - part.codes]);
  }
}

void fill_sparse(const Part& part, Rows rows, double* out) {
  if (rows.index != nullptr) {
    const int* end = part.codes + part.size;
    gather(rows, out, [&](Index row) {
      const int* at = std::lower_bound(part.codes, end, row);
      return at != end && *at == row ? part.values[at - part.codes] : 0.0;
    });
    return;
  }
  std::fill_n(out, rows.count, 0.0);
  for_each_entry(part, rows, [&](Index i, double value) { out[i] = value; });
}

void fill_part(const Part& part, Rows rows, double* out) {
  const double* values = part.values;
  const int* codes = part.codes;
  switch (part.kind) {
    case Part::Kind::kReal:
      return gather(rows, out, [=](Index row) { return values[row]; });
    case Part::Kind::kInteger:
      return gather(rows, out, [=](Index row) { return static_cast<double>(codes[row]); });
    case Part::Kind::kIndicator:
      return gather(rows, out, [=, level = part.level](Index row) {
        return static_cast<double>(static_cast<int>(codes[row] == level));
      });
    case Part::Kind::kLookup:
      return gather(rows, out, [=, levels = part.size](Index row) {
        return codes[row] > 0 && codes[row] <= levels ? values[codes[row] - 1] : kNotANumber;
      });
    case Part::Kind::kSparse:
      return fill_sparse(part, rows, out);
  }
}

}  // namespace

const double* Column::unshifted(Rows rows, double* scratch) const {
  if (parts.empty()) return ones();
  const double* values = scratch;
  if (parts.size() == 1 && parts.front().kind == Part::Kind::kReal && rows.index == nullptr) {
    values = parts.front().values + rows.begin;
  } else {
    fill_part(parts.front(), rows, scratch);
  }
  for (Index k = 1; k < parts.size(); ++k) {
    Scratch factor;
    fill_part(parts[k], rows, factor.data());
    kernels().multiply(factor.data(), rows.count, scratch);
  }
  for (const LevelEffect effect : absorbed) {
    for (Index i = 0; i < rows.count; ++i)
      scratch[i] = values[i] - effect.values[(effect.codes[rows[i]] - 1) * effect.stride];
    values = scratch;
  }
  return values;
}

void Column::fill(Rows rows, double* out) const {
  const double* values = unshifted(rows, out);
  if (values != out || shift != 0) kernels().subtract(values, shift, rows.count, out);
}

void Column::add_scaled(Rows rows, double scale, double* out) const {
  if (is(Part::Kind::kSparse) && shift == 0 && rows.index == nullptr) {
    for_each_entry(parts.front(), rows, [&](Index i, double value) { out[i] += scale * value; });
    return;
  }
  Scratch scratch;
  const Index step = is(Part::Kind::kReal) && rows.index == nullptr ? rows.count : kTileRows;
  for (Index done = 0; done < rows.count; done += step) {
    const Rows some{rows.begin + done, std::min(step, rows.count - done), rows.index};
    kernels().add_scaled(unshifted(some, scratch.data()), shift, scale, some.count, out + done);
  }
}

double Column::dot(Rows rows, const double* values) const {
  Scratch scratch;
  return kernels().dot(unshifted(rows, scratch.data()), shift, values, rows.count);
}

Design::Design(Index rows, std::vector<Column> columns)
    : rows_(rows), columns_(std::move(columns)) {
  for (Index j = 0; j < width(); ++j) {
    if (!columns_[j].is_plain_indicator()) {
      dense_columns_.push_back(j);
      continue;
    }
    const Part& part = columns_[j].parts.front();
    if (indicator_sets_.empty() || indicator_sets_.back().codes != part.codes ||
        length(indicator_sets_.back().column_of_code) != part.size + 1 ||
        indicator_sets_.back().column_of_code[part.level] >= 0) {
      indicator_sets_.push_back({part.codes, Indices(part.size + 1, -1), {}});
    }
    indicator_sets_.back().column_of_code[part.level] = j;
    indicator_sets_.back().columns.push_back(j);
  }
}

Design Design::of_matrix(MatrixIn matrix) {
  std::vector<Column> columns(matrix.columns);
  for (Index j = 0; j < matrix.columns; ++j) {
    columns[j].parts.push_back({Part::Kind::kReal, matrix.column(j)});
  }
  return {matrix.rows, std::move(columns)};
}

Design Design::select(const Indices& columns) const {
  std::vector<Column> chosen;
  chosen.reserve(columns.size());
  for (const Index j : columns) chosen.push_back(columns_.at(j));
  return {rows_, std::move(chosen)};
}

void Design::fill(Rows rows, Tile& tile) const {
  for (const Index j : dense_columns_) columns_[j].fill(rows, tile.column(j));
  fill_indicators(rows, tile);
}

void Design::fill_indicators(Rows rows, Tile& tile) const {
  for (const IndicatorSet& set : indicator_sets_) {
    for (const Index j : set.columns) std::fill_n(tile.column(j), rows.count, 0.0);
    for (Index i = 0; i < rows.count; ++i) {
      const Index j = set.column_at(rows[i]);
      if (j >= 0) tile.column(j)[i] = 1;
    }
  }
}

void Design::fill_weighted(Rows rows, const double* weights, Tile& tile) const {
  fill(rows, tile);
  if (weights != nullptr) tile.scale_rows(weight_roots(weights, rows).data(), rows.count);
}

Vector typical_values(const Design& design) {
  constexpr Index kSampleSize = 31;
  const Index count = std::min(kSampleSize, design.rows());
  std::array<int, kSampleSize> sample{};
  for (Index i = 0; i < count; ++i) sample[i] = static_cast<int>(i * design.rows() / count);

  Vector typical(design.width());
  for (const Index j : design.dense_columns()) {
    if (count == 0 || design.column(j).parts.empty()) continue;
    std::array<double, kSampleSize> values{};
    design.column(j).fill({0, count, sample.data()}, values.data());
    if (!kernels().extent(values.data(), count).finite) continue;
    std::nth_element(values.begin(), values.begin() + count / 2, values.begin() + count);
    typical[j] = values[count / 2];
  }
  return typical;
}

}  // namespace whylm
