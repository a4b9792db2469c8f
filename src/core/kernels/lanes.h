// A sparse column against several vectors that lie side by side. Included by table.h.

constexpr Index kLineVectors = kMostLanes / kLanes;

WHYLM_INLINE void add_line(const double* line, double scale, Vec (&totals)[kLineVectors]) {
  WHYLM_UNROLL for (Index v = 0; v < kLineVectors; ++v) {
    totals[v] = multiply_add(load(line + v * kLanes), broadcast(scale), totals[v]);
  }
}

WHYLM_TARGET void gather_lanes(SparseRun x, const double* lines, double* out) {
  // The lines outgrow the nearer caches, so they are fetched this many entries early.
  constexpr Index kAhead = 32;
  Vec even[kLineVectors] = {};
  Vec odd[kLineVectors] = {};
  Index k = 0;
  for (; k + 2 <= x.size; k += 2) {
    if (k + kAhead + 2 <= x.size) {
      __builtin_prefetch(lines + kMostLanes * x.rows[k + kAhead]);
      __builtin_prefetch(lines + kMostLanes * x.rows[k + kAhead + 1]);
    }
    add_line(lines + kMostLanes * x.rows[k], x.values[k], even);
    add_line(lines + kMostLanes * x.rows[k + 1], x.values[k + 1], odd);
  }
  if (k < x.size) add_line(lines + kMostLanes * x.rows[k], x.values[k], even);
  WHYLM_UNROLL for (Index v = 0; v < kLineVectors; ++v) store(even[v] + odd[v], out + v * kLanes);
}

WHYLM_TARGET void scatter_lanes(SparseRun x, const double* weights, const double* amounts,
                                double* lines) {
  Vec steps[kLineVectors];
  WHYLM_UNROLL for (Index v = 0; v < kLineVectors; ++v) steps[v] = load(amounts + v * kLanes);
  for (Index k = 0; k < x.size; ++k) {
    double* line = lines + kMostLanes * x.rows[k];
    const Vec scale =
        broadcast(weights != nullptr ? x.values[k] * weights[x.rows[k]] : x.values[k]);
    WHYLM_UNROLL for (Index v = 0; v < kLineVectors; ++v) {
      store(multiply_add(steps[v], scale, load(line + v * kLanes)), line + v * kLanes);
    }
  }
}
