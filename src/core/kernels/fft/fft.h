// Discrete Fourier transforms in single precision, of any length, in O(n log n). Complex numbers
// are pairs of floats, and every pointer is borrowed. The steps depend on the length alone, so a
// row gives the same bits in any batch and on any thread.
#ifndef DF_KERNELS_FFT_FFT_H
#define DF_KERNELS_FFT_FFT_H

#include "kernels/reduce.h"

// Transforms complex numbers along an axis. The inverse divides by the length. `out` may be `in`.
df_status df_fft(float *out, const float *in, df_axis axis, bool inverse);

// From rows of `length` real numbers to the first `length / 2 + 1` terms of their transforms, or
// back. The inverse ignores the imaginary parts that are zero in the transform of any real row.
df_status df_fft_real(float *out, const float *in, int rows, int length, bool inverse);

// Frees the tables that are kept for the lengths used last.
void df_fft_forget_plans(void);

#endif
