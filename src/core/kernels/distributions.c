#include "kernels/distributions.h"

#include "kernels/loops.h"
#include "kernels/random.h"
#include "kernels/special.h"

// The blocks that TensorFlow sets aside for a sample.
enum { BLOCKS = 256, BLOCKS_FOR_FEW_SUCCESSES = 42 };

// A block gives two uniform or two normal numbers, of which the second is used first.
typedef struct source {
  df_philox_reader reader;
  bool has_spare[2];
  double spare[2];
} source;

DF_NO_INLINE static double draw(source *s, df_distribution distribution) {
  s->has_spare[distribution] = !s->has_spare[distribution];
  if (!s->has_spare[distribution]) return s->spare[distribution];
  double pair[2];
  df_random_pair(&s->reader, distribution, pair);
  s->spare[distribution] = pair[0];
  return pair[1];
}

// Marsaglia and Tsang (2000). A shape below 1 is raised by 1, and the sample scaled back.
double df_random_gamma(df_philox stream, uint64_t index, double alpha) {
  source s = {.reader = {.stream = stream, .block = index * BLOCKS}};
  if (alpha == 1) return -log1p(-draw(&s, DF_UNIFORM));
  double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3), c = 1 / (3 * sqrt(d));
  for (;;) {
    double x = draw(&s, DF_NORMAL), root = 1 + c * x, v = root * root * root;
    if (root <= 0) continue;
    double u = draw(&s, DF_UNIFORM);
    if (u < 1 - 0.0331 * (x * x) * (x * x) || log(u) < x * x / 2 + d * (1 - v + log(v))) {
      return alpha < 1 ? d * v * pow(draw(&s, DF_UNIFORM), 1 / alpha) : d * v;
    }
  }
}

// Hörmann's transformed rejection with a squeeze (1993), in the terms of his two papers.
typedef struct hat {
  double a, b, c, v_r;
  double log_scale;  // of the hat over the probabilities
  // The probability of k is in proportion to that of k events at `rate`; and for a binomial, times
  // that of `count` - k at `other_rate`.
  double rate, count, other_rate;
} hat;

DF_NO_INLINE static double log_probability(const hat *h, double k) {
  double own = df_log_poisson(k, h->rate);
  return h->other_rate > 0 ? own + df_log_poisson(h->count - k, h->other_rate) : own;
}

DF_NO_INLINE static double transformed_rejection(source *s, const hat *h) {
  for (;;) {
    double u = draw(s, DF_UNIFORM) - 0.5, v = draw(s, DF_UNIFORM), edge = 0.5 - fabs(u);
    double k = floor((2 * h->a / edge + h->b) * u + h->c);
    if (edge >= 0.07 && v <= h->v_r) return k;
    if (k < 0 || k > h->count) continue;
    if (log(v / (h->a / (edge * edge) + h->b)) + h->log_scale <= log_probability(h, k)) return k;
  }
}

double df_random_poisson(df_philox stream, uint64_t index, double rate) {
  source s = {.reader = {.stream = stream, .block = index * BLOCKS}};
  if (rate < 10) {
    // Counts the exponential waits that fit in the time.
    double least = exp(-rate), product = 1;
    for (int events = 0;; events++) {
      product *= draw(&s, DF_UNIFORM);
      if (product <= least) return events;
    }
  }
  if (rate == INFINITY) return rate;
  double b = 0.931 + 2.53 * sqrt(rate);
  return transformed_rejection(&s, &(hat){.a = -0.059 + 0.02483 * b,
                                          .b = b,
                                          .c = rate + 0.43,
                                          .v_r = 0.9277 - 3.6224 / (b - 2),
                                          .log_scale = log(1.1239 + 1.1328 / (b - 3.4)),
                                          .rate = rate,
                                          .count = INFINITY});
}

// For a probability of at most a half.
DF_NO_INLINE static double successes(df_philox stream, uint64_t index, double count,
                                     double probability) {
  double mean = count * probability;
  source s = {.reader = {.stream = stream,
                         .block = index * (mean < 10 ? BLOCKS_FOR_FEW_SUCCESSES : BLOCKS)}};
  if (mean < 10) {
    // Counts the geometric waits that fit in the trials.
    double trials = 0;
    for (int found = 0;; found++) {
      trials += ceil(log(draw(&s, DF_UNIFORM)) / log1p(-probability));
      if (trials > count) return found;
    }
  }
  double deviation = sqrt(mean * (1 - probability)), b = 1.15 + 2.53 * deviation;
  hat h = {.a = -0.0873 + 0.0248 * b + 0.01 * probability,
           .b = b,
           .c = mean + 0.5,
           .v_r = 0.92 - 4.2 / b,
           .rate = mean,
           .count = count,
           .other_rate = count - mean};
  h.log_scale = log((2.83 + 5.1 / b) * deviation) + log_probability(&h, floor(mean + probability));
  return transformed_rejection(&s, &h);
}

double df_random_binomial(df_philox stream, uint64_t index, double count, double probability) {
  return probability > 0.5 ? count - successes(stream, index, count, 1 - probability)
                           : successes(stream, index, count, fabs(probability));
}

DF_NO_INLINE static void next_block(df_bounded_normal *s, df_distribution distribution,
                                    double *block) {
  float narrow[4] = {0};
  if (s->is_wide) {
    df_random_f64(s->stream, distribution, block, 2);
  } else {
    df_random_f32(s->stream, distribution, narrow, 4);
    for (int i = 0; i < 4; i++) block[i] = narrow[i];
  }
  s->stream.start++;
}

// Robert (1995). What is proposed is normal if the bounds hold much of the distribution, uniform if
// they are close, and else exponential.
double df_random_between(df_bounded_normal *s) {
  double low = s->low, high = s->high, root = sqrt(low * low + 4), rate = (low + root) / 2;
  bool is_normal = low < -1.3 || (high > 1.3 && low <= 0);
  bool is_uniform = !is_normal && high - low < exp(0.5 + low * (low - root) / 4) / rate;
  int length = s->is_wide ? 2 : 4;
  for (int attempt = 0; attempt < 1000; attempt++) {
    if (s->left == 0) {
      next_block(s, is_normal ? DF_NORMAL : DF_UNIFORM, s->block[0]);
      if (is_uniform) next_block(s, DF_UNIFORM, s->block[1]);
      s->left = length;
    }
    int at = length - s->left--;
    double z = s->block[0][at];
    bool is_accepted = z >= low;
    if (is_uniform) {
      z = low + z * (high - low);
      is_accepted = s->block[1][at] <= exp(((low < 0 ? 0 : low * low) - z * z) / 2);
    } else if (!is_normal) {
      z = low - log(z) / rate;
      is_accepted = s->block[0][length - s->left--] <= exp((z - rate) * (rate - z) / 2);
    }
    if (is_accepted && z <= high) return z;
  }
  return NAN;
}
