#include "kernels/random.h"

#include "kernels/vector_math.h"

// Keeps Box-Muller's logarithm finite.
#define LEAST_FRACTION 1e-7

enum {
  TRUNCATION = 2,
  // A truncated sample may need any number of words, so each group of outputs (as many as fill a
  // block) has blocks set aside for it: this many for each output.
  BLOCKS_FOR_TRUNCATED = 64,
};

// The low bits of each word as the mantissa of a float from 1 up to 2, less 1.
DF_INLINE f32x4 fractions(u32x4 words) { return (f32x4)((words & 0x7fffff) | 0x3f800000) - 1; }

// Four blocks of samples, laid out as df_philox_blocks lays out words.
static void sample_blocks(df_philox stream, bool normal, uint64_t first, uint32_t stride,
                          f32x4 samples[4]) {
  u32x4 words[4];
  df_philox_blocks(stream, first, stride, words);
  for (int i = 0; i < 4; i++) samples[i] = fractions(words[i]);
#pragma GCC unroll 1
  for (int i = 0; normal && i < 4; i += 2) {
    f32x4 radius = f32x4_sqrt(-2 * f32x4_log(f32x4_pmax(samples[i], f32x4_splat(LEAST_FRACTION))));
    f32x4 turn = samples[i + 1];
    f32x4_angle angle = f32x4_angle_split(
        f32x4_from_f64x2(f64x2_from_low(turn) * (2 * DF_PI), f64x2_from_high(turn) * (2 * DF_PI)));
    samples[i] = radius * f32x4_angle_sine(angle, 0);
    samples[i + 1] = radius * f32x4_angle_sine(angle, 1);
  }
}

// Sixteen truncated samples, from output `first` on: a group of four in each lane.
static void sample_truncated(df_philox stream, uint64_t first, f32x4 groups[4]) {
  int filled[4] = {0};
  for (uint64_t block = first * BLOCKS_FOR_TRUNCATED, missing = 16; missing > 0; block++) {
    f32x4 samples[4];
    sample_blocks(stream, true, block, 4 * BLOCKS_FOR_TRUNCATED, samples);
    for (int lane = 0; lane < 4; lane++) {
      for (int i = 0; i < 4 && filled[lane] < 4; i++) {
        if (fabsf(samples[i][lane]) >= TRUNCATION) continue;
        groups[lane][filled[lane]++] = samples[i][lane];
        missing--;
      }
    }
  }
}

void df_random_f32(df_philox stream, df_distribution distribution, float *out, size_t count) {
  for (size_t at = 0; at < count; at += 16) {
    f32x4 samples[4] = {{0}};
    if (distribution == DF_TRUNCATED_NORMAL) {
      sample_truncated(stream, at, samples);
    } else {
      sample_blocks(stream, distribution == DF_NORMAL, at / 4, 1, samples);
      f32x4_transpose(samples);
    }
    if (count - at >= 16) {
      memcpy(out + at, samples, sizeof samples);
    } else {
      memcpy(out + at, samples, (count - at) * sizeof *out);
    }
  }
}

double df_random_fraction(df_philox_reader *reader) {
  uint64_t high = df_philox_read(reader) & 0xfffff;
  return (double)(high << 32 | df_philox_read(reader)) * 0x1p-52;
}

void df_random_pair(df_philox_reader *reader, df_distribution distribution, double pair[2]) {
  for (int i = 0; i < 2; i++) pair[i] = df_random_fraction(reader);
  if (distribution == DF_UNIFORM) return;
  double radius = sqrt(-2 * log(fmax(pair[0], LEAST_FRACTION))), angle = 2 * DF_PI * pair[1];
  pair[0] = radius * sin(angle);
  pair[1] = radius * cos(angle);
}

void df_random_f64(df_philox stream, df_distribution distribution, double *out, size_t count) {
  df_philox_reader reader = {.stream = stream};
  if (distribution == DF_UNIFORM) {
    for (size_t at = 0; at < count; at++) out[at] = df_random_fraction(&reader);
    return;
  }
  bool truncated = distribution == DF_TRUNCATED_NORMAL;
  for (size_t at = 0; at < count;) {
    if (truncated) {
      reader = (df_philox_reader){.stream = stream, .block = (uint64_t)at * BLOCKS_FOR_TRUNCATED};
    }
    size_t group_end = at + 2 < count ? at + 2 : count;
    while (at < group_end) {
      double pair[2];
      df_random_pair(&reader, DF_NORMAL, pair);
      for (int i = 0; i < 2 && at < group_end; i++) {
        if (!truncated || fabs(pair[i]) < TRUNCATION) out[at++] = pair[i];
      }
    }
  }
}

uint64_t df_random_below(df_philox_reader *reader, uint64_t range) {
  for (;;) {
    uint64_t low = df_philox_read(reader);
    uint64_t bits = (uint64_t)df_philox_read(reader) << 32 | low;
    uint64_t result = bits % range;
    // The last multiple of the range may start a run that 2^64 cuts short.
    if (bits - result <= UINT64_MAX - (range - 1)) return result;
  }
}

int32_t df_random_choice(df_philox_reader *reader, const double *totals, int32_t count) {
  double target = df_random_fraction(reader) * totals[count - 1];
  int32_t low = 0;
  for (int32_t high = count - 1; low < high;) {
    int32_t middle = low + (high - low) / 2;
    if (totals[middle] > target) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}
