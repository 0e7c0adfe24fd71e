// Softmax, or its logarithm, of each of `rows` adjacent rows. `out` may be `in`; both are borrowed.
// The row's maximum is subtracted first, so nothing overflows. As in TensorFlow, a row that holds
// NaN or +inf, or only -inf, gives NaN throughout.
#ifndef DF_KERNELS_SOFTMAX_H
#define DF_KERNELS_SOFTMAX_H

#include <stdbool.h>

void df_softmax_f32(float *out, const float *in, int rows, int width, bool logarithm);
void df_softmax_f64(double *out, const double *in, int rows, int width, bool logarithm);

#endif
