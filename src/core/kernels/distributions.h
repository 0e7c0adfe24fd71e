// Samples of distributions with parameters, by rejection. As in random.h, each spends the words of
// its stream as TensorFlow's CPU kernel does. The caller has checked the parameters.
#ifndef DF_KERNELS_DISTRIBUTIONS_H
#define DF_KERNELS_DISTRIBUTIONS_H

#include "kernels/philox.h"

// Each gives sample number `index` of a stream, from blocks that are set aside for it.

// `alpha` is at least 0.
double df_random_gamma(df_philox stream, uint64_t index, double alpha);
// `rate` is at least 0.
double df_random_poisson(df_philox stream, uint64_t index, double rate);
// `count` is finite and at least 0, and `probability` is from 0 to 1.
double df_random_binomial(df_philox stream, uint64_t index, double count, double probability);

// Draws standard normal numbers between two bounds, one after another. Set the first four fields
// and leave the rest zero; for other bounds, go on with the same `stream`, which moves on.
typedef struct df_bounded_normal {
  df_philox stream;
  bool is_wide;      // whether a block is spent on two doubles, or on four floats
  double low, high;  // `low` is finite, and `high` is not negative
  int left;
  double block[2][4];
} df_bounded_normal;

// NaN if the bounds are so far out that nothing is accepted.
double df_random_between(df_bounded_normal *sampler);

#endif
