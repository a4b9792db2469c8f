#include "core/mixed/factor.h"

#include "core/linalg/cholesky.h"

namespace whylm {
namespace {

// A scale is lower triangular, so both products can be made in place.
void times_scale(const Matrix& scale, double* x, Index stride) {
  for (Index a = scale.rows() - 1; a >= 0; --a) {
    double sum = 0;
    for (Index b = 0; b <= a; ++b) sum += scale(a, b) * x[b * stride];
    x[a * stride] = sum;
  }
}

void times_transposed(const Matrix& scale, double* x, Index stride) {
  for (Index a = 0; a < scale.rows(); ++a) {
    double sum = 0;
    for (Index b = a; b < scale.rows(); ++b) sum += scale(b, a) * x[b * stride];
    x[a * stride] = sum;
  }
}

}  // namespace

MixedFactor::MixedFactor(const MixedSums& sums, Scales scales)
    : sums_(sums), layout_(sums.layout), scales_(std::move(scales)), values_(sums.values) {
  Matrix dense = sums.dense;
  const Index size = layout_.dense_size();
  const Index tail = layout_.tail;
  GramAccumulator squares(tail);
  Tile tile(layout_.first_dense(), tail);
  Index waiting = 0;
  for (Index k = 0; k < layout_.sparse; ++k) {
    for (Index level = 0; level < layout_.levels[k]; ++level) {
      eliminate(k, level, dense);
      const Node own = node(k, level);
      for (Index a = 0; a < own.width; ++a) {
        for (Index c = 0; c < tail; ++c) tile.column(c)[waiting] = own.at(a, own.stride - tail + c);
        if (++waiting < kTileRows) continue;
        checkpoint();
        squares.add(tile.view(waiting));
        waiting = 0;
      }
    }
  }
  if (waiting > 0) squares.add(tile.view(waiting));
  const Matrix corner = std::move(squares).result();
  for (Index j = 0; j < tail; ++j) {
    for (Index i = 0; i <= j; ++i) dense(size - tail + i, size - tail + j) -= corner(i, j);
  }
  // Scaling the columns of the transpose scales the rows, and keeps to contiguous memory.
  mirror_upper(dense.out());
  for (Index j = 0; j < size; ++j) scale_dense(dense.column(j), 1, true);
  for (Index j = 0; j < size; ++j) {
    for (Index i = 0; i < j; ++i) std::swap(dense(i, j), dense(j, i));
  }
  for (Index j = 0; j < size; ++j) scale_dense(dense.column(j), 1, true);
  for (Index j = 0; j < size - tail; ++j) dense(j, j) += 1;
  UpdatedCholesky factor(size);
  factor.extend(size, [&](Index i, Index j) { return dense(i, j); });
  triangle_ = factor.triangle();
  for (Index j = 0; j < size - tail; ++j) log_determinant_ += 2 * std::log(triangle_(j, j));
}

MixedFactor::Node MixedFactor::node(Index factor, Index level) const {
  const NodePattern& pattern = sums_.pattern;
  const Index at = layout_.first_nodes[factor] + level;
  const Index width = layout_.widths[factor];
  const Index count = pattern.link_count(at);
  return {values_.data() + pattern.offsets[at], pattern.links_of(at), width, count,
          width + count + layout_.tail};
}

void MixedFactor::eliminate(Index factor, Index level, Matrix& dense) {
  const Node own = node(factor, level);
  double* values = values_.data() + (own.values - values_.data());
  const Matrix& scale = scales_[factor];
  for (Index a = 0; a < own.width; ++a) {
    double* row = values + a * own.stride;
    for (Index c = 0; c < own.stride; ++c) row[c] *= scale(a, a);
    for (Index b = a + 1; b < own.width; ++b) {
      for (Index c = 0; c < own.stride; ++c) row[c] += scale(b, a) * own.at(b, c);
    }
    times_transposed(scale, row, 1);
    row[a] += 1;
    for (Index b = 0; b < a; ++b) {
      for (Index c = a; c < own.stride; ++c) row[c] -= own.at(b, a) * own.at(b, c);
    }
    log_determinant_ += std::log(row[a]);
    const double inverse = 1 / std::sqrt(row[a]);
    for (Index c = a; c < own.stride; ++c) row[c] *= inverse;
  }
  if (own.count > 0) subtract_links(own, dense);
}

void MixedFactor::subtract_links(const Node& own, Matrix& dense) {
  const Index first = layout_.first_dense();
  const Index tail = layout_.tail;
  const auto product = [&](Index i, Index j) {
    double sum = 0;
    for (Index a = 0; a < own.width; ++a)
      sum += own.at(a, own.width + i) * own.at(a, own.width + j);
    return sum;
  };
  Index i = 0;
  // A level that holds this one meets all the columns that this one does.
  for (; i < own.count && own.links[i] < first; ++i) {
    const Index k = layout_.factor_of(own.links[i]);
    const Index row = (own.links[i] - layout_.starts[k]) % layout_.widths[k];
    const Node outer = node(k, (own.links[i] - layout_.starts[k]) / layout_.widths[k]);
    double* out = values_.data() + (outer.values - values_.data()) + row * outer.stride;
    for (Index b = 0; b < outer.width; ++b) out[b] -= product(i, i - row + b);
    const Index* link = outer.links;
    for (Index j = i - row + outer.width; j < own.count; ++j) {
      link = std::lower_bound(link, outer.links + outer.count, own.links[j]);
      out[outer.width + (link - outer.links)] -= product(i, j);
    }
    for (Index c = 0; c < tail; ++c) out[outer.stride - tail + c] -= product(i, own.count + c);
  }
  for (Index j = i; j < own.count + tail; ++j) {
    double* out =
        dense.column(j < own.count ? own.links[j] - first : dense.columns() - tail + j - own.count);
    const Index end = std::min(j + 1, own.count);
    for (Index a = 0; a < own.width; ++a) {
      const double* row = own.values + a * own.stride + own.width;
      for (Index h = i; h < end; ++h) out[own.links[h] - first] -= row[h] * row[j];
    }
  }
}

void MixedFactor::scale_dense(double* x, Index stride, bool transposed) const {
  for (Index k = layout_.sparse; k < layout_.factors(); ++k) {
    double* own = x + (layout_.starts[k] - layout_.first_dense()) * stride;
    const Index width = layout_.widths[k];
    const double only = scales_[k](0, 0);
    for (Index level = 0; level < layout_.levels[k]; ++level, own += width * stride) {
      if (width == 1) {
        *own *= only;
      } else if (transposed) {
        times_transposed(scales_[k], own, stride);
      } else {
        times_scale(scales_[k], own, stride);
      }
    }
  }
}

Matrix MixedFactor::tail_triangle() const {
  const Index first = triangle_.rows() - layout_.tail;
  Matrix tail(layout_.tail, layout_.tail);
  for (Index j = 0; j < layout_.tail; ++j) {
    std::copy_n(triangle_.column(first + j) + first, j + 1, tail.column(j));
  }
  return tail;
}

Vector MixedFactor::effects() const {
  const Index last = triangle_.rows() - 1;
  Vector effects(layout_.first_dense() + last);
  double* dense = effects.data() + layout_.first_dense();
  std::copy_n(triangle_.column(last), last, dense);
  back_substitute(triangle_.in(), last, dense);
  scale_dense(dense, 1, false);
  const double* fixed = effects.data() + layout_.starts.back();
  for (Index k = layout_.sparse - 1; k >= 0; --k) {
    for (Index level = 0; level < layout_.levels[k]; ++level) {
      const Node own = node(k, level);
      double* out = effects.data() + layout_.column(k, level);
      for (Index a = own.width - 1; a >= 0; --a) {
        double left = own.at(a, own.stride - 1);
        for (Index b = a + 1; b < own.width; ++b) left -= own.at(a, b) * out[b];
        for (Index j = 0; j < own.count; ++j)
          left -= own.at(a, own.width + j) * effects[own.links[j]];
        for (Index c = 0; c + 1 < layout_.tail; ++c)
          left -= own.at(a, own.width + own.count + c) * fixed[c];
        out[a] = left / own.at(a, a);
      }
      times_scale(scales_[k], out, 1);
    }
  }
  return effects;
}

// Of the errors in the dense factors' effects and the fixed ones.
Matrix MixedFactor::dense_covariance() const {
  const Index size = triangle_.rows() - 1;
  Matrix root = triangle_;
  root.crop(size, size);
  root = Triangle(root.in()).inverse();
  for (Index j = 0; j < size; ++j) scale_dense(root.column(j), 1, false);
  Matrix covariance(size, size);
  outer_gram(root.in(), covariance.out());
  return covariance;
}

Vector MixedFactor::row_variances(const std::vector<Grouping>& groupings, MatrixIn fixed) const {
  const Matrix covariance = dense_covariance();
  const Index first = layout_.first_dense();
  const Index end = layout_.starts.back();
  Vector variances(fixed.rows);
  for_each_part(fixed.rows, layout_.tail * layout_.tail, [&](Rows part) {
    Vector row(end + fixed.columns);
    Vector own(*std::max_element(layout_.widths.begin(), layout_.widths.end()));
    Indices used;
    const auto add = [&](Index column, double value) {
      if (row[column] == 0) used.push_back(column);
      row[column] += value;
    };
    for (Index i = part.begin; i < part.end(); ++i) {
      checkpoint_at(i);
      used.clear();
      for (Index c = 0; c < fixed.columns; ++c) add(end + c, fixed(i, c));
      for (Index k = 0; k < layout_.factors(); ++k) {
        const Index level = groupings[k].codes[i] > 0 ? groupings[k].codes[i] - 1 : -1;
        for (Index a = 0; a < layout_.widths[k]; ++a) own[a] = groupings[k].columns(i, a);
        if (level >= 0) {
          for (Index a = 0; a < layout_.widths[k]; ++a) add(layout_.column(k, level) + a, own[a]);
          continue;
        }
        times_transposed(scales_[k], own.data(), 1);
        variances[i] += kernels().dot(own.data(), 0, own.data(), layout_.widths[k]);
      }
      // Nodes are eliminated in the order of their factors, and add only later columns.
      for (Index k = 0; k < layout_.sparse; ++k) {
        for (Index u = 0; u < length(used); ++u) {
          if (used[u] >= first || row[used[u]] == 0 || layout_.factor_of(used[u]) != k) continue;
          const Index level = (used[u] - layout_.starts[k]) / layout_.widths[k];
          const Node at = node(k, level);
          std::copy_n(&row[layout_.column(k, level)], at.width, own.data());
          std::fill_n(&row[layout_.column(k, level)], at.width, 0.0);
          times_transposed(scales_[k], own.data(), 1);
          for (Index a = 0; a < at.width; ++a) {
            for (Index b = 0; b < a; ++b) own[a] -= at.at(b, a) * own[b];
            own[a] /= at.at(a, a);
            variances[i] += own[a] * own[a];
            for (Index j = 0; j < at.count + fixed.columns; ++j) {
              add(j < at.count ? at.links[j] : end + j - at.count,
                  -at.at(a, at.width + j) * own[a]);
            }
          }
        }
      }
      std::sort(used.begin(), used.end());
      used.erase(std::unique(used.begin(), used.end()), used.end());
      used.erase(used.begin(), std::lower_bound(used.begin(), used.end(), first));
      for (const Index a : used) {
        for (const Index b : used)
          variances[i] += row[a] * row[b] * covariance(b - first, a - first);
      }
      for (const Index a : used) row[a] = 0;
    }
  });
  return variances;
}

}  // namespace whylm
