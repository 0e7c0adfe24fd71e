#include "kernels/fft/stockham.h"

#include "kernels/loops.h"

// A pass splits each of `count` interleaved transforms into `radix` of `length` terms. Butterfly
// (j, i) reads the terms j + k length of transform i, and writes term j of the new transforms.
typedef struct pass {
  const df_quad *in;
  df_quad *out;
  const float *twiddles;
  ptrdiff_t length, count;
} pass;

DF_INLINE df_quad splat(const float *z) { return (df_quad){f32x4_splat(z[0]), f32x4_splat(z[1])}; }

// It is always the last pass, and so has no twiddles.
static void radix_2(pass p) {
  DF_AS_WRITTEN
  for (ptrdiff_t i = 0; i < p.count; i++) {
    df_quad x = p.in[i], y = p.in[i + p.count];
    p.out[i] = df_quad_add(x, y);
    p.out[i + p.count] = df_quad_sub(x, y);
  }
}

DF_INLINE void butterflies_4(pass p, ptrdiff_t j, bool twiddled) {
  const df_quad *in = p.in + j * p.count, *end = in + p.count;
  const float *twiddles = p.twiddles + 2 * (4 + 3 * j);
  df_quad *out = p.out + 4 * j * p.count;
  ptrdiff_t quarter = p.length * p.count;
  DF_AS_WRITTEN
  do {
    df_quad x[4];
    DF_EACH(k, 4) x[k] = in[k * quarter];
    df_butterfly(x);
    DF_EACH(k, 4) {
      out[k * p.count] = twiddled && k > 0 ? df_quad_mul(x[k], splat(twiddles + 2 * k - 2)) : x[k];
    }
    DF_ADVANCE(in, 1);
    DF_ADVANCE(out, 1);
  } while (in != end);
}

static DF_NO_INLINE void radix_4(pass p) {
  butterflies_4(p, 0, false);
  DF_AS_WRITTEN
  for (ptrdiff_t j = 1; j < p.length; j++) butterflies_4(p, j, true);
}

// In a butterfly of odd radix, terms k and radix - k share their cosines and, but for the sign,
// their sines. So it works on the sums and differences of such pairs, and gives its terms in pairs.
typedef struct pair {
  df_quad sum, difference;
} pair;

DF_INLINE pair pair_of(df_quad x, df_quad y) {
  return (pair){df_quad_add(x, y), df_quad_sub(x, y)};
}

// What `x` adds to each half of a pair of terms, given the root of unity between them.
DF_INLINE pair turned(pair x, df_quad root) {
  return (pair){{x.sum.re * root.re, x.sum.im * root.re},
                {-(x.difference.im * root.im), x.difference.re * root.im}};
}

DF_INLINE pair pair_add(pair x, pair y) {
  return (pair){df_quad_add(x.sum, y.sum), df_quad_add(x.difference, y.difference)};
}

// Writes terms k and radix - k.
DF_INLINE void store_pair(df_quad *out, ptrdiff_t apart, const float *twiddles, int radix, int k,
                          df_quad first, pair halves) {
  pair terms = pair_of(df_quad_add(first, halves.sum), halves.difference);
  out[k * apart] = df_quad_mul(terms.sum, splat(twiddles + 2 * (k - 1)));
  out[(radix - k) * apart] = df_quad_mul(terms.difference, splat(twiddles + 2 * (radix - k - 1)));
}

// `in` and `out` point at term 0, and the terms of `in` are `step` apart.
typedef void butterfly(const pass *p, const df_quad *in, ptrdiff_t step, df_quad *out,
                       const float *twiddles, int radix);

DF_INLINE void butterfly_3(const pass *p, const df_quad *in, ptrdiff_t step, df_quad *out,
                           const float *twiddles, int radix) {
  df_quad first = in[0];
  pair x = pair_of(in[step], in[2 * step]);
  out[0] = df_quad_add(first, x.sum);
  store_pair(out, p->count, twiddles, radix, 1, first, turned(x, splat(p->twiddles + 2)));
}

DF_INLINE void butterfly_5(const pass *p, const df_quad *in, ptrdiff_t step, df_quad *out,
                           const float *twiddles, int radix) {
  df_quad first = in[0];
  pair x = pair_of(in[step], in[4 * step]), y = pair_of(in[2 * step], in[3 * step]);
  out[0] = df_quad_add(first, df_quad_add(x.sum, y.sum));
  DF_EACH(i, 2) {
    const int k = i + 1;
    store_pair(
        out, p->count, twiddles, radix, k, first,
        pair_add(turned(x, splat(p->twiddles + 2 * k)), turned(y, splat(p->twiddles + 4 * k))));
  }
}

DF_INLINE void butterfly_odd(const pass *p, const df_quad *in, ptrdiff_t step, df_quad *out,
                             const float *twiddles, int radix) {
  pair pairs[DF_LARGEST_RADIX / 2];
  df_quad first = in[0], total = first;
  DF_AS_WRITTEN
  for (int k = 1; k <= radix / 2; k++) {
    pairs[k - 1] = pair_of(in[k * step], in[(radix - k) * step]);
    total = df_quad_add(total, pairs[k - 1].sum);
  }
  out[0] = total;
  DF_AS_WRITTEN
  for (int k = 1; k <= radix / 2; k++) {
    pair halves = {0};
    DF_AS_WRITTEN
    for (int t = 0, power = k; t < radix / 2; t++, power += power + k < radix ? k : k - radix) {
      halves = pair_add(halves, turned(pairs[t], splat(p->twiddles + 2 * power)));
    }
    store_pair(out, p->count, twiddles, radix, k, first, halves);
  }
}

DF_INLINE void odd_pass(butterfly *each, pass p, int radix) {
  const ptrdiff_t step = p.length * p.count;
  const df_quad *in = p.in, *end = in + step, *next = in + p.count;
  const float *twiddles = p.twiddles + 2 * radix;
  df_quad *out = p.out;
  DF_AS_WRITTEN
  do {
    each(&p, in, step, out, twiddles, radix);
    DF_ADVANCE(in, 1);
    DF_ADVANCE(out, 1);
    if (in == next) {
      next += p.count;
      DF_ADVANCE(out, (radix - 1) * p.count);
      DF_ADVANCE(twiddles, 2 * (radix - 1));
    }
  } while (in != end);
}

static DF_NO_INLINE void radix_3(pass p) { odd_pass(butterfly_3, p, 3); }
static DF_NO_INLINE void radix_5(pass p) { odd_pass(butterfly_5, p, 5); }
static DF_NO_INLINE void radix_odd(pass p, int radix) { odd_pass(butterfly_odd, p, radix); }

df_quad *df_stockham_run(const df_stockham *plan, df_quad *data, df_quad *spare) {
  pass p = {.twiddles = plan->twiddles, .length = plan->length, .count = 1};
  for (const uint8_t *next = plan->radices; *next; next++) {
    int radix = *next;
    p.in = data;
    p.out = spare;
    p.length /= radix;
    switch (radix) {
      case 2: radix_2(p); break;
      case 3: radix_3(p); break;
      case 4: radix_4(p); break;
      case 5: radix_5(p); break;
      default: radix_odd(p, radix);
    }
    p.twiddles += 2 * (radix + (radix - 1) * p.length);
    p.count *= radix;
    spare = data;
    data = p.out;
  }
  return data;
}
