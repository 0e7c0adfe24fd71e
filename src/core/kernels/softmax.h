// Softmax, or its logarithm, of each of `rows` adjacent rows. `out` may be `in`; both are borrowed.
// The row's maximum is subtracted first, so nothing overflows. As in TensorFlow, a row that holds
// NaN or +inf, or only -inf, gives NaN throughout.
#ifndef DF_KERNELS_SOFTMAX_H
#define DF_KERNELS_SOFTMAX_H

#include <stdbool.h>

void df_softmax_f32(float *out, const float *in, int rows, int width, bool logarithm);
void df_softmax_f64(double *out, const double *in, int rows, int width, bool logarithm);

// The loop that takes the exponentials. Like the microkernels of tile.h, it can be replaced by a
// copy that uses multiply-add.
struct df_softmax_run;
typedef int df_softmax_kernel(float *out, const float *in, struct df_softmax_run *run);
extern df_softmax_kernel *df_softmax_kernels[1];

#endif
