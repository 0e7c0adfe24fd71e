// Samples of distributions, from a Philox stream. Each function spends the stream's words as
// TensorFlow's CPU kernel does, so the two give the same numbers, up to the rounding of a logarithm
// or a sine. The caller owns all memory.
#ifndef DF_KERNELS_RANDOM_H
#define DF_KERNELS_RANDOM_H

#include "kernels/philox.h"

typedef enum df_distribution {
  DF_UNIFORM,           // from 0 up to 1
  DF_NORMAL,            // mean 0, standard deviation 1
  DF_TRUNCATED_NORMAL,  // the same, drawn again until it is within 2 of the mean
} df_distribution;

void df_random_f32(df_philox stream, df_distribution distribution, float *out, size_t count);
void df_random_f64(df_philox stream, df_distribution distribution, double *out, size_t count);

// One uniform number from 0 up to 1.
double df_random_fraction(df_philox_reader *reader);

// The two uniform or normal numbers that the next block gives.
void df_random_pair(df_philox_reader *reader, df_distribution distribution, double pair[2]);

// One uniform integer from 0 up to `range`, which is not 0. TensorFlow reduces 64 bits modulo the
// range; this skips the few patterns that would favour small results, and so departs from it with a
// probability below range / 2^64.
uint64_t df_random_below(df_philox_reader *reader, uint64_t range);

// One index below `count`, given the running totals of the weights. The last total is positive.
int32_t df_random_choice(df_philox_reader *reader, const double *totals, int32_t count);

#endif
