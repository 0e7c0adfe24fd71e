// Four transforms of one length side by side, each in its own lane, so that a butterfly needs no
// shuffle. Stockham's passes go to and fro between two arrays, and leave the terms in order.
#ifndef DF_KERNELS_FFT_STOCKHAM_H
#define DF_KERNELS_FFT_STOCKHAM_H

#include "kernels/complex.h"

// Four complex numbers.
typedef struct df_quad {
  f32x4 re, im;
} df_quad;

// A pass costs its radix for each term. Past this one, Bluestein's algorithm is the better way.
enum { DF_LARGEST_RADIX = 31 };

typedef struct df_stockham {
  int length;
  uint8_t radices[32];  // of the passes, ended by a zero
  // For each pass over transforms of `n` terms: the roots of unity of the radix, and then for each
  // j < n / radix, the powers 1 to radix - 1 of the j-th root of order n.
  const float *twiddles;
} df_stockham;

// Transforms `data`, with as many quads at `spare` to work in. Gives the one that has the result.
df_quad *df_stockham_run(const df_stockham *plan, df_quad *data, df_quad *spare);

DF_INLINE df_quad df_quad_add(df_quad x, df_quad y) { return (df_quad){x.re + y.re, x.im + y.im}; }
DF_INLINE df_quad df_quad_sub(df_quad x, df_quad y) { return (df_quad){x.re - y.re, x.im - y.im}; }

DF_INLINE df_quad df_quad_mul(df_quad x, df_quad y) {
  return (df_quad){x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

// The transform of four terms, in place.
DF_INLINE void df_butterfly(df_quad x[4]) {
  df_quad even_sum = df_quad_add(x[0], x[2]), even = df_quad_sub(x[0], x[2]);
  df_quad odd_sum = df_quad_add(x[1], x[3]), odd = df_quad_sub(x[1], x[3]);
  x[0] = df_quad_add(even_sum, odd_sum);
  x[1] = (df_quad){even.re + odd.im, even.im - odd.re};
  x[2] = df_quad_sub(even_sum, odd_sum);
  x[3] = (df_quad){even.re - odd.im, even.im + odd.re};
}

#endif
