// Sums of products that keep every rounding error in a second double. Included by table.h.

// (high, low) += x * (y + y_low)
WHYLM_INLINE void accumulate(Vec x, Vec y, Vec y_low, Vec& high, Vec& low) {
  const Vec product = x * y;
  const Vec total = high + product;
  const Vec absorbed = total - high;
  const Vec sum_error = (high - (total - absorbed)) + (product - absorbed);
  low += sum_error + multiply_add(x, y_low, product_error(x, y, product));
  high = total;
}

WHYLM_TARGET void add_scaled_compensated(const double* x, Compensated scale, Index n, double* high,
                                         double* low) {
  for (Index i = 0; i < n; i += kLanes) {
    Vec highs = load(high + i);
    Vec lows = load(low + i);
    accumulate(load(x + i), broadcast(scale.high), broadcast(scale.low), highs, lows);
    store(highs, high + i);
    store(lows, low + i);
  }
}

WHYLM_TARGET Compensated dot_compensated(const double* x, const double* high, const double* low,
                                         Index n) {
  Vec highs = {};
  Vec lows = {};
  for (Index i = 0; i < n; i += kLanes) {
    accumulate(load(x + i), load(high + i), load(low + i), highs, lows);
  }
  Vec total = {};
  Vec total_low = {};
  for (Index k = 0; k < kLanes; ++k) {
    accumulate(broadcast(1), broadcast(highs[k]), broadcast(lows[k]), total, total_low);
  }
  return {total[0], total_low[0]};
}
