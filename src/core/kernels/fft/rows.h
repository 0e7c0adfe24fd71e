// Transforms of rows of complex numbers, by the method of their plan.
#ifndef DF_KERNELS_FFT_ROWS_H
#define DF_KERNELS_FFT_ROWS_H

#include "kernels/fft/plan.h"

// One to four rows, whose starts are `pitch` floats apart. `out` may be `in`.
typedef struct df_fft_rows {
  float *out;
  const float *in;
  size_t out_pitch, in_pitch;
  int count;
  bool inverse;
} df_fft_rows;

// `scratch` has room for two arrays of the plan's lanes.
void df_fft_transform(const df_fft_plan *plan, const df_fft_rows *rows, df_quad *scratch);

// Fills in the spectrum of a chirp plan, from the filter in the first half of `scratch`.
void df_fft_filter_spectrum(df_fft_plan *plan, df_quad *scratch);

#endif
