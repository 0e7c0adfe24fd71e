// Inputs for tests of kernels. Buffers come from malloc at their exact size, so that ASan sees any
// access past either end; the caller frees them.
#ifndef DF_TESTS_SAMPLES_H
#define DF_TESTS_SAMPLES_H

#include <math.h>
#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
// NOLINTBEGIN(bugprone-macro-parentheses, clang-analyzer-optin.portability.UnixAPI): `item` is a
// name, and an empty buffer is meant to have no bytes
#define FOR_EACH(item, array)                                                                  \
  for (int item##_at = 0, item; item##_at < COUNT_OF(array) && (item = (array)[item##_at], 1); \
       item##_at++)

// Whole numbers from -4 to 4, in no pattern. Sums of their products are exact in float32 in any
// order, so results can be compared for equality.
static inline float *small_integers(int count, uint32_t seed) {
  float *values = malloc(sizeof(float) * (size_t)count);
  for (int i = 0; i < count; i++) {
    seed = seed * 1664525U + 1013904223U;
    values[i] = (float)((int)(seed >> 16) % 9 - 4);
  }
  return values;
}

// Memory for a kernel to write. It holds NaN, so that reading it first shows in the result.
static inline float *poisoned(size_t count) {
  float *values = malloc(sizeof(float) * count);
  for (size_t i = 0; i < count; i++) values[i] = NAN;
  return values;
}

static inline double *as_doubles(const float *values, int count) {
  double *wide = malloc(sizeof(double) * (size_t)count);
  for (int i = 0; i < count; i++) wide[i] = values[i];
  return wide;
}
// NOLINTEND(bugprone-macro-parentheses, clang-analyzer-optin.portability.UnixAPI)

#endif
