// The method and the tables for transforms of one length. A plan never changes, so threads share
// it.
#ifndef DF_KERNELS_FFT_PLAN_H
#define DF_KERNELS_FFT_PLAN_H

#include "base/object.h"
#include "kernels/fft/stockham.h"

// What fills the four lanes.
typedef enum df_fft_method {
  // Every fourth term of one row. A last pass of radix 4 goes across the lanes.
  DF_FFT_INTERLEAVED,
  // Four rows, for a length that is short or no multiple of 4.
  DF_FFT_BATCHED,
  // Bluestein's algorithm, for a length with a large prime factor. Between two products with a
  // chirp, the transform is a convolution, which interleaved transforms of a longer length do.
  DF_FFT_CHIRP,
} df_fft_method;

typedef struct df_fft_plan {
  df_object object;
  size_t bytes;
  int length;
  bool is_for_reals;  // it also serves rows of twice as many real numbers
  df_fft_method method;
  df_stockham lanes;
  // Unless batched: for each group of four terms of the lanes, the twiddles of lanes 1, 2 and 3.
  df_quad *across;
  df_quad *chirp;     // e^(-i pi k^2 / length), and then zeros to fill the last quad
  df_quad *spectrum;  // of the convolution's filter, as df_fft_filter_spectrum lays it out
  float *untangling;  // for reals: -i e^(-i pi k / length), for k up to length / 2 + 1
} df_fft_plan;

// A plan for `length` complex terms, at least one. The latest are kept, up to a bound on their
// bytes.
df_fft_plan *df_fft_plan_for(int length, bool is_for_reals);

#endif
