#include "core/lasso/fold_sums.h"

#include "core/lasso/sparse_rows.h"

namespace whylm {
namespace {

// Lists the values of a tile that are not zero, by row and in column order. `next` holds each
// sparse column's first entry that has not been read.
void list_entries(const Design& design, Rows rows, Indices& next, std::vector<SparseRow>& out) {
  for (SparseRow& row : out) row.clear();
  std::array<double, kTileRows> values;
  for (Index j = 0; j < design.width(); ++j) {
    const Column& column = design.column(j);
    if (column.is(Part::Kind::kSparse) && column.shift == 0) {
      const Part& part = column.parts.front();
      for (Index& k = next[j]; k < part.size && part.codes[k] < rows.end(); ++k) {
        out[part.codes[k] - rows.begin].push_back({j, part.values[k]});
      }
      continue;
    }
    column.fill(rows, values.data());
    for (Index i = 0; i < rows.count; ++i) {
      if (values[i] != 0) out[i].push_back({j, values[i]});
    }
  }
}

// One step for each pair of entries in a row.
std::vector<Matrix> sparse_sums(const Design& design, const double* weights, Groups folds) {
  std::vector<Matrix> sums(folds.count, Matrix(design.width(), design.width()));
  std::vector<SparseRow> entries(kTileRows);
  Indices next(design.width());
  for_each_tile(design.all_rows(), [&](Rows rows) {
    list_entries(design, rows, next, entries);
    for (Index i = 0; i < rows.count; ++i) {
      Matrix& total = sums[folds.count > 1 ? folds.codes[rows[i]] - 1 : 0];
      const SparseRow& row = entries[i];
      if (length(row) > 256) checkpoint();
      const double weight = weights != nullptr ? weights[rows[i]] : 1;
      for (Index a = 0; a < length(row); ++a) {
        double* column = total.column(row[a].column);
        const double scale = weight * row[a].value;
        for (Index b = 0; b <= a; ++b) column[row[b].column] += scale * row[b].value;
      }
    }
  });
  for (Matrix& total : sums) mirror_upper(total.out());
  return sums;
}

// For rows that are too few to share out among threads, which take bands of columns instead.
Matrix sums_by_bands(const Design& design, const double* weights) {
  constexpr Index kBand = 64;
  const Index width = design.width();
  const Index padded = round_up(width, kColumnPadding);
  Matrix sums(padded, padded);
  Tile tile(design.rows(), width);
  for_each_tile(design.all_rows(), [&](Rows rows) {
    design.fill_weighted(rows, weights, tile);
    const TileView all = tile.view(rows.count);
    const auto operations = static_cast<double>(rows.count * width * width) / 16;
    parallel_for((padded + kBand - 1) / kBand, operations, [&](Index band) {
      const Index first = band * kBand;
      kernels().cross({tile.column(first), all.stride, all.rows, std::min(kBand, padded - first)},
                      {tile.column(first), all.stride, all.rows, padded - first},
                      &sums(first, first), padded, true);
    });
  });
  sums.crop(width, width);
  mirror_upper(sums.out());
  return sums;
}

}  // namespace

std::vector<Matrix> sums_by_fold(const Design& design, const double* weights, Groups folds) {
  for (Index j = 0; j < design.width(); ++j) {
    if (design.column(j).is(Part::Kind::kSparse)) return sparse_sums(design, weights, folds);
  }
  std::vector<Matrix> sums(folds.count);
  if (folds.count == 1) {
    const bool splits = split_rows(design.all_rows(), design.width() / 2).size() > 1;
    sums.front() =
        splits ? gram(design, design.all_rows(), weights) : sums_by_bands(design, weights);
    return sums;
  }
  std::vector<std::vector<int>> members(folds.count);
  for (Index i = 0; i < design.rows(); ++i)
    members[folds.codes[i] - 1].push_back(static_cast<int>(i));
  const auto width = static_cast<double>(design.width());
  parallel_for(folds.count, static_cast<double>(design.rows()) * width * width, [&](Index fold) {
    sums[fold] = gram(design, {0, length(members[fold]), members[fold].data()}, weights);
  });
  return sums;
}

Matrix sum_without(const std::vector<MatrixIn>& matrices, Index left_out) {
  Matrix total(matrices.front().rows, matrices.front().columns);
  for (Index j = 0; j < total.columns(); ++j) {
    checkpoint_at(j);
    for (Index k = 0; k < length(matrices); ++k) {
      if (k != left_out)
        kernels().add_scaled(matrices[k].column(j), 0, 1, total.rows(), total.column(j));
    }
  }
  return total;
}

}  // namespace whylm
