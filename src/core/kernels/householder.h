// Folds a tile into a triangular factor by Householder reflections. Included by table.h.
//
// Reflector i is I - tau u u'. Its vector u is `head` in row i of the factor, zero in the factor's
// other rows, and the tile's column i below that. Vectors are never scaled, which saves a pass.

// Panels applied to a group of columns while it is in the first-level cache.
constexpr Index kPanelsPerSweep = 8;

// A column this small is the rounding error of rounding error, and 1 / its square would overflow.
constexpr double kNegligibleSquares = 1e-280;

struct Panel {
  double head[4];
  double tau[4];
  double overlap[4][4];  // [i][k] is u_i'u_k, for k < i
};

// One pass over a panel: applies reflector I - 1 with the multipliers in `step`, then builds
// reflector I and leaves its multipliers there.
template <int I>
WHYLM_INLINE void build_reflector(double* r_row, double* columns, Index stride, Index rows,
                                  double (&step)[4], Panel& panel) {
  Vec totals[2][4] = {};
  Vec steps[4];
  WHYLM_UNROLL for (int k = 0; k < 4; ++k) steps[k] = broadcast(-step[k]);
  for (Index row = 0; row < rows; row += 2 * kLanes) {
    WHYLM_UNROLL for (int half = 0; half < 2; ++half) {
      double* at = columns + row + half * kLanes;
      Vec x[4];
      WHYLM_UNROLL for (int k = 0; k < 4; ++k) x[k] = load(at + k * stride);
      if constexpr (I > 0) {
        WHYLM_UNROLL for (int k = I; k < 4; ++k) {
          x[k] = multiply_add(steps[k], x[I - 1], x[k]);
          store(x[k], at + k * stride);
        }
      }
      WHYLM_UNROLL for (int k = 0; k < 4; ++k) {
        totals[half][k] = multiply_add(x[I], x[k], totals[half][k]);
      }
    }
  }
  double* dots = panel.overlap[I];
  WHYLM_UNROLL for (int k = 0; k < 4; ++k) dots[k] = sum(totals[0][k] + totals[1][k]);

  double head = 0;
  double tau = 0;
  if (!(dots[I] < kNegligibleSquares)) {
    const double diagonal = r_row[I];
    const double norm = __builtin_copysign(__builtin_sqrt(diagonal * diagonal + dots[I]), diagonal);
    head = diagonal + norm;
    tau = 1 / (norm * head);
    r_row[I] = -norm;
  }
  panel.head[I] = head;
  panel.tau[I] = tau;
  WHYLM_UNROLL for (int k = I + 1; k < 4; ++k) {
    step[k] = tau * (head * r_row[k] + dots[k]);
    r_row[k] -= head * step[k];
  }
}

WHYLM_TARGET void build_panel(double* r, TileView tile, Index at, Panel& panel) {
  double* corner = r + at * tile.columns + at;
  double* columns = column_of(tile, at);
  double step[4] = {};
  build_reflector<0>(corner, columns, tile.stride, tile.rows, step, panel);
  build_reflector<1>(corner + tile.columns, columns, tile.stride, tile.rows, step, panel);
  build_reflector<2>(corner + 2 * tile.columns, columns, tile.stride, tile.rows, step, panel);
  build_reflector<3>(corner + 3 * tile.columns, columns, tile.stride, tile.rows, step, panel);
}

// Applies the panel that starts at column `at` to the kBlockWidth columns from `target`.
WHYLM_TARGET void apply_panel(double* r, TileView tile, Index at, const Panel& panel, Index target,
                              const double* upcoming) {
  const double* reflectors = column_of(tile, at);
  double* columns = column_of(tile, target);
  double step[4][kBlockWidth];
  block_dots(reflectors, tile.stride, columns, tile.stride, tile.rows, step);

  Vec steps[4][kBlockWidth];
  WHYLM_UNROLL for (int i = 0; i < 4; ++i) {
    double* r_row = r + (at + i) * tile.columns + target;
    WHYLM_UNROLL for (int j = 0; j < kBlockWidth; ++j) {
      double projection = step[i][j] + panel.head[i] * r_row[j];
      WHYLM_UNROLL for (int k = 0; k < i; ++k) projection -= panel.overlap[i][k] * step[k][j];
      step[i][j] = panel.tau[i] * projection;
      r_row[j] -= panel.head[i] * step[i][j];
      steps[i][j] = broadcast(-step[i][j]);
    }
  }

  for (Index row = 0; row < tile.rows; row += kLanes) {
    __builtin_prefetch(upcoming + row, 0, 2);
    Vec u[4];
    WHYLM_UNROLL for (int i = 0; i < 4; ++i) u[i] = load(reflectors + i * tile.stride + row);
    WHYLM_UNROLL for (int j = 0; j < kBlockWidth; ++j) {
      Vec x = load(columns + j * tile.stride + row);
      WHYLM_UNROLL for (int i = 0; i < 4; ++i) x = multiply_add(steps[i][j], u[i], x);
      store(x, columns + j * tile.stride + row);
    }
  }
}

WHYLM_TARGET void fold(double* r, TileView tile, Index first, const double* const* upcoming) {
  Panel panels[kPanelsPerSweep];
  Index fetched = upcoming != nullptr ? 0 : tile.columns;
  for (Index start = first; start < tile.columns; start += 4 * kPanelsPerSweep) {
    Index built = 0;
    for (Index group = start; group < tile.columns; group += 4) {
      for (Index k = 0; k < built; ++k) {
        for (Index target = group; target < group + 4; target += kBlockWidth) {
          const double* next = fetched < tile.columns ? upcoming[fetched++] : tile.data;
          apply_panel(r, tile, start + 4 * k, panels[k], target, next);
        }
      }
      if (built < kPanelsPerSweep) build_panel(r, tile, group, panels[built++]);
    }
  }
}
