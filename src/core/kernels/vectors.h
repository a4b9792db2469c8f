// Loops over one or two vectors of any length. Included by table.h.

WHYLM_TARGET void subtract(const double* x, double shift, Index n, double* out) {
  const Vec shifts = broadcast(shift);
  Index i = 0;
  for (; i + kLanes <= n; i += kLanes) store(load(x + i) - shifts, out + i);
  for (; i < n; ++i) out[i] = x[i] - shift;
}

WHYLM_TARGET void multiply(const double* x, Index n, double* out) {
  Index i = 0;
  for (; i + kLanes <= n; i += kLanes) store(load(x + i) * load(out + i), out + i);
  for (; i < n; ++i) out[i] *= x[i];
}

// The tail goes through the same instruction, so a row's result is the same wherever it stands.
WHYLM_TARGET void add_scaled(const double* x, double shift, double scale, Index n, double* out) {
  const Vec shifts = broadcast(shift);
  const Vec scales = broadcast(scale);
  Index i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    store(multiply_add(load(x + i) - shifts, scales, load(out + i)), out + i);
  }
  for (; i < n; ++i) out[i] = multiply_add(broadcast(x[i] - shift), scales, broadcast(out[i]))[0];
}

WHYLM_TARGET void add_scaled_four(const Scaled* terms, Index n, double* out) {
  const double* x[4];
  Vec shifts[4];
  Vec scales[4];
  WHYLM_UNROLL for (int k = 0; k < 4; ++k) {
    x[k] = terms[k].values;
    shifts[k] = broadcast(terms[k].shift);
    scales[k] = broadcast(terms[k].scale);
  }
  Index i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    Vec total = load(out + i);
    WHYLM_UNROLL for (int k = 0; k < 4; ++k) {
      total = multiply_add(load(x[k] + i) - shifts[k], scales[k], total);
    }
    store(total, out + i);
  }
  for (int k = 0; k < 4; ++k) add_scaled(x[k] + i, terms[k].shift, terms[k].scale, n - i, out + i);
}

WHYLM_TARGET void add_product(const double* x, const double* y, Index n, double* out) {
  Index i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    store(multiply_add(load(x + i), load(y + i), load(out + i)), out + i);
  }
  for (; i < n; ++i) out[i] = multiply_add(broadcast(x[i]), broadcast(y[i]), broadcast(out[i]))[0];
}

WHYLM_TARGET double dot(const double* x, double shift, const double* y, Index n) {
  const Vec shifts = broadcast(shift);
  Vec totals[4] = {};
  Index i = 0;
  for (; i + 4 * kLanes <= n; i += 4 * kLanes) {
    WHYLM_UNROLL for (int k = 0; k < 4; ++k) {
      const Index at = i + k * kLanes;
      totals[k] = multiply_add(load(x + at) - shifts, load(y + at), totals[k]);
    }
  }
  for (; i + kLanes <= n; i += kLanes) {
    totals[0] = multiply_add(load(x + i) - shifts, load(y + i), totals[0]);
  }
  double total = sum((totals[0] + totals[1]) + (totals[2] + totals[3]));
  for (; i < n; ++i) total += (x[i] - shift) * y[i];
  return total;
}

WHYLM_TARGET void dots(const double* x, double shift, const double* y, Index stride, Index count,
                       Index n, double* out) {
  const Vec shifts = broadcast(shift);
  Index k = 0;
  for (; k + kDotsTogether <= count; k += kDotsTogether) {
    const double* first = y + k * stride;
    Vec totals[kDotsTogether] = {};
    Index i = 0;
    for (; i + kLanes <= n; i += kLanes) {
      // In a matrix, the next column follows this one.
      __builtin_prefetch(reinterpret_cast<const char*>(x + i) + n * sizeof(double));
      const Vec v = load(x + i) - shifts;
      WHYLM_UNROLL for (Index s = 0; s < kDotsTogether; ++s) {
        totals[s] = multiply_add(v, load(first + s * stride + i), totals[s]);
      }
    }
    WHYLM_UNROLL for (Index s = 0; s < kDotsTogether; ++s) {
      double total = sum(totals[s]);
      for (Index tail = i; tail < n; ++tail) total += (x[tail] - shift) * first[s * stride + tail];
      out[k + s] += total;
    }
  }
  for (; k < count; ++k) out[k] += dot(x, shift, y + k * stride, n);
}

WHYLM_TARGET void rotate(double cosine, double sine, Index n, double* x, double* y) {
  const Vec c = broadcast(cosine);
  const Vec s = broadcast(sine);
  Index i = 0;
  for (; i + kLanes <= n; i += kLanes) {
    const Vec a = load(x + i);
    const Vec b = load(y + i);
    store(multiply_add(c, a, s * b), x + i);
    store(multiply_add(c, b, -s * a), y + i);
  }
  for (; i < n; ++i) {
    const double a = x[i];
    x[i] = cosine * a + sine * y[i];
    y[i] = cosine * y[i] - sine * a;
  }
}

// Zero times a value is NaN exactly when the value is not finite.
WHYLM_TARGET Extent extent(const double* x, Index n) {
  const Vec zero = {};
  Vec largest[4] = {};
  Vec poison[4] = {};
  Index i = 0;
  for (; i + 4 * kLanes <= n; i += 4 * kLanes) {
    WHYLM_UNROLL for (int k = 0; k < 4; ++k) {
      const Vec v = load(x + i + k * kLanes);
      largest[k] = larger(largest[k], larger(v, -v));
      poison[k] = multiply_add(v, zero, poison[k]);
    }
  }
  for (; i < n; ++i) {
    const Vec v = broadcast(x[i]);
    largest[0] = larger(largest[0], larger(v, -v));
    poison[0] = multiply_add(v, zero, poison[0]);
  }
  const Vec lanes = larger(larger(largest[0], largest[1]), larger(largest[2], largest[3]));
  double result = 0;
  for (Index k = 0; k < kLanes; ++k) result = lanes[k] > result ? lanes[k] : result;
  return {result, sum(poison[0] + poison[1] + poison[2] + poison[3]) == 0};
}
