// The inverse transform is the conjugate of the transform of the conjugate, so only the loads and
// stores know the direction.
#include "kernels/fft/rows.h"

#include "kernels/loops.h"

// What each part is multiplied by on its way in or out.
static df_quad factors(bool conjugates, float scale) {
  return (df_quad){f32x4_splat(scale), f32x4_splat(conjugates ? -scale : scale)};
}

DF_INLINE df_quad split(c64x2 low, c64x2 high, df_quad by) {
  return (df_quad){DF_SHUFFLE(low, high, 0, 2, 4, 6) * by.re,
                   DF_SHUFFLE(low, high, 1, 3, 5, 7) * by.im};
}

DF_INLINE df_quad load(const float *p, df_quad by) {
  return split(f32x4_load(p), f32x4_load(p + 4), by);
}

DF_INLINE void store(float *p, df_quad z, df_quad by) {
  f32x4 re = z.re * by.re, im = z.im * by.im;
  f32x4_store(p, DF_SHUFFLE(re, im, 0, 4, 1, 5));
  f32x4_store(p + 4, DF_SHUFFLE(re, im, 2, 6, 3, 7));
}

DF_INLINE df_quad conjugate(df_quad z) { return (df_quad){z.re, -z.im}; }

DF_INLINE void transpose(df_quad x[4]) {
  f32x4 re[4], im[4];
  DF_EACH(k, 4) re[k] = x[k].re, im[k] = x[k].im;
  f32x4_transpose(re);
  f32x4_transpose(im);
  DF_EACH(k, 4) x[k] = (df_quad){re[k], im[k]};
}

// The last pass of an interleaved transform, on four terms of the lanes. It gives four adjacent
// terms of each quarter of the result.
DF_INLINE void join_lanes(df_quad x[4], const df_quad *terms, const df_quad *twiddles) {
  DF_EACH(k, 4) x[k] = terms[k];
  transpose(x);
  DF_EACH(k, 3) x[k + 1] = df_quad_mul(x[k + 1], twiddles[k]);
  df_butterfly(x);
}

// One transform, from the row `in` to the row `out`.
typedef struct row {
  float *out;
  const float *in;
  df_quad in_factors, out_factors;
} row;

static DF_NO_INLINE void interleaved(const df_fft_plan *plan, const row *r, df_quad *scratch) {
  const size_t length = (size_t)plan->lanes.length;
  const float *in = r->in;
  df_quad by = r->in_factors;
  DF_AS_WRITTEN
  for (size_t j = 0; j < length; j++) scratch[j] = load(in + 8 * j, by);
  const df_quad *terms = df_stockham_run(&plan->lanes, scratch, scratch + length);
  const df_quad *twiddles = plan->across;
  float *out = r->out;
  by = r->out_factors;
  DF_AS_WRITTEN
  for (size_t next = 0; next < length; next += 4, twiddles += 3) {
    size_t j = next + 4 <= length ? next : length - 4;
    df_quad x[4];
    join_lanes(x, terms + j, twiddles);
    DF_EACH(k, 4) store(out + 2 * (k * length + j), x[k], by);
  }
}

void df_fft_filter_spectrum(df_fft_plan *plan, df_quad *scratch) {
  const df_quad *terms = df_stockham_run(&plan->lanes, scratch, scratch + plan->lanes.length);
  DF_AS_WRITTEN
  for (int j = 0; j < plan->lanes.length; j += 4) {
    join_lanes(plan->spectrum + j, terms + j, plan->across + j / 4 * 3);
  }
}

// Ends a transform, applies the filter, and starts the transform back with its passes in the
// opposite order, so that the spectrum itself is never stored.
static DF_NO_INLINE void filter(const df_fft_plan *plan, df_quad *terms) {
  const df_quad *twiddles = plan->across, *spectrum = plan->spectrum;
  DF_AS_WRITTEN
  for (df_quad *end = terms + plan->lanes.length; terms < end; terms += 4) {
    df_quad x[4];
    join_lanes(x, terms, twiddles);
    DF_EACH(k, 4) x[k] = conjugate(df_quad_mul(x[k], spectrum[k]));
    df_butterfly(x);
    DF_EACH(k, 3) x[k + 1] = df_quad_mul(x[k + 1], twiddles[k]);
    transpose(x);
    DF_EACH(k, 4) terms[k] = x[k];
    twiddles += 3;
    spectrum += 4;
  }
}

static DF_NO_INLINE void by_chirp(const df_fft_plan *plan, const row *r, df_quad *scratch) {
  const size_t length = (size_t)plan->lanes.length, whole = (size_t)plan->length / 4;
  const size_t last_bytes = 2 * sizeof(float) * ((size_t)plan->length % 4);
  const df_quad *chirp = plan->chirp;
  float last[8] = {0};
  memcpy(last, r->in + 8 * whole, last_bytes);
  DF_AS_WRITTEN
  for (size_t j = 0; j <= whole; j++) {
    scratch[j] = df_quad_mul(load(j < whole ? r->in + 8 * j : last, r->in_factors), chirp[j]);
  }
  memset(scratch + whole + 1, 0, (length - whole - 1) * sizeof *scratch);
  df_quad *terms = df_stockham_run(&plan->lanes, scratch, scratch + length);
  filter(plan, terms);
  terms = df_stockham_run(&plan->lanes, terms, terms == scratch ? scratch + length : scratch);
  DF_AS_WRITTEN
  for (size_t j = 0; j <= whole; j++) {
    store(j < whole ? r->out + 8 * j : last, df_quad_mul(conjugate(terms[j]), chirp[j]),
          r->out_factors);
  }
  memcpy(r->out + 8 * whole, last, last_bytes);
}

// Lanes with no row of their own repeat the last.
static DF_NO_INLINE void batched(const df_fft_plan *plan, const df_fft_rows *rows, const row *r,
                                 df_quad *scratch) {
  const size_t length = (size_t)plan->length;
  const float *in[4];
  float *out[4];
  DF_EACH(k, 4) {
    in[k] = rows->in + (size_t)df_least(k, rows->count - 1) * rows->in_pitch;
    out[k] = rows->out + (size_t)df_least(k, rows->count - 1) * rows->out_pitch;
  }
  DF_AS_WRITTEN
  for (size_t j = 0; j < length; j++) {
    int64_t terms[4];
    DF_EACH(k, 4) memcpy(&terms[k], in[k] + 2 * j, sizeof *terms);
    scratch[j] = split((c64x2)(i64x2){terms[0], terms[1]}, (c64x2)(i64x2){terms[2], terms[3]},
                       r->in_factors);
  }
  const df_quad *result = df_stockham_run(&plan->lanes, scratch, scratch + length);
  DF_AS_WRITTEN
  for (size_t j = 0; j < length; j++) {
    float terms[8];
    store(terms, result[j], r->out_factors);
    DF_EACH(k, 4) memcpy(out[k] + 2 * j, terms + 2 * k, 2 * sizeof *terms);
  }
}

void df_fft_transform(const df_fft_plan *plan, const df_fft_rows *rows, df_quad *scratch) {
  row r = {rows->out, rows->in, factors(rows->inverse, 1),
           factors(rows->inverse, rows->inverse ? (float)(1.0 / plan->length) : 1)};
  if (plan->method == DF_FFT_BATCHED) {
    batched(plan, rows, &r, scratch);
    return;
  }
  DF_AS_WRITTEN
  for (size_t i = 0; i < (size_t)rows->count; i++) {
    r.in = rows->in + i * rows->in_pitch;
    r.out = rows->out + i * rows->out_pitch;
    (plan->method == DF_FFT_CHIRP ? by_chirp : interleaved)(plan, &r, scratch);
  }
}
