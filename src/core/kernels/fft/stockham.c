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

// Terms k and radix - k share their cosines and, but for the sign, their sines, which saves three
// quarters of the products. `LOOP` says whether to unroll.
#define DEFINE_ODD_RADIX(name, radix, LOOP)                                                    \
  static DF_NO_INLINE void name(pass p, __attribute__((unused)) int given) {                   \
    const ptrdiff_t apart = p.length * p.count;                                                \
    const float *roots = p.twiddles, *twiddles = roots + 2 * (radix);                          \
    for (ptrdiff_t j = 0; j < p.length; j++, twiddles += 2 * ((radix)-1)) {                    \
      DF_AS_WRITTEN for (ptrdiff_t i = 0; i < p.count; i++) {                                  \
        const df_quad *in = p.in + j * p.count + i;                                            \
        df_quad *out = p.out + j * (radix)*p.count + i;                                        \
        df_quad sums[DF_LARGEST_RADIX / 2], differences[DF_LARGEST_RADIX / 2];                 \
        df_quad first = in[0], total = first;                                                  \
        LOOP for (int k = 1; k <= (radix) / 2; k++) {                                          \
          df_quad x = in[k * apart], y = in[((radix)-k) * apart];                              \
          sums[k - 1] = df_quad_add(x, y);                                                     \
          differences[k - 1] = df_quad_sub(x, y);                                              \
          total = df_quad_add(total, sums[k - 1]);                                             \
        }                                                                                      \
        out[0] = total;                                                                        \
        LOOP for (int k = 1; k <= (radix) / 2; k++) {                                          \
          df_quad even = first, odd = {f32x4_splat(-0.0f), f32x4_splat(-0.0f)};                \
          LOOP for (int t = 0, power = k; t < (radix) / 2; t++) {                              \
            df_quad root = splat(roots + 2 * power);                                           \
            even = df_quad_add(even, (df_quad){sums[t].re * root.re, sums[t].im * root.re});   \
            odd.re -= differences[t].im * root.im;                                             \
            odd.im += differences[t].re * root.im;                                             \
            power += power + k < (radix) ? k : k - (radix);                                    \
          }                                                                                    \
          int mirror = (radix)-k;                                                              \
          out[k * p.count] = df_quad_mul(df_quad_add(even, odd), splat(twiddles + 2 * k - 2)); \
          out[mirror * p.count] =                                                              \
              df_quad_mul(df_quad_sub(even, odd), splat(twiddles + 2 * mirror - 2));           \
        }                                                                                      \
      }                                                                                        \
    }                                                                                          \
  }

DEFINE_ODD_RADIX(radix_3, 3, _Pragma("GCC unroll 2"))
DEFINE_ODD_RADIX(radix_5, 5, _Pragma("GCC unroll 2"))
DEFINE_ODD_RADIX(radix_odd, given, DF_AS_WRITTEN)

df_quad *df_stockham_run(const df_stockham *plan, df_quad *data, df_quad *spare) {
  pass p = {.twiddles = plan->twiddles, .length = plan->length, .count = 1};
  for (const uint8_t *next = plan->radices; *next; next++) {
    int radix = *next;
    p.in = data;
    p.out = spare;
    p.length /= radix;
    switch (radix) {
      case 2: radix_2(p); break;
      case 3: radix_3(p, radix); break;
      case 4: radix_4(p); break;
      case 5: radix_5(p, radix); break;
      default: radix_odd(p, radix);
    }
    p.twiddles += 2 * (radix + (radix - 1) * p.length);
    p.count *= radix;
    spare = data;
    data = p.out;
  }
  return data;
}
