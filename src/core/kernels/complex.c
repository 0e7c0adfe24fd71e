#include "kernels/complex.h"

#include "kernels/loops.h"
#include "kernels/vector_math.h"

// Two numbers in double precision, in which no square of a float overflows or vanishes.
typedef struct wide {
  f64x2 re, im;
} wide;

DF_INLINE wide widen(c64x2 z) {
  return (wide){f64x2_from_low(c64x2_real(z)), f64x2_from_low(c64x2_imag(z))};
}

DF_INLINE c64x2 narrow(f64x2 re, f64x2 im) {
  f32x4 parts = f32x4_from_f64x2(re, im);
  return DF_SHUFFLE(parts, parts, 0, 2, 1, 3);
}

// As hypot, it is infinite if either part is, even beside a NaN.
DF_INLINE f64x2 magnitude(wide z) {
  i64x2 infinite = (i64x2)((f64x2_abs(z.re) == INFINITY) | (f64x2_abs(z.im) == INFINITY));
  return f64x2_select(infinite, f64x2_splat(INFINITY), f64x2_sqrt(z.re * z.re + z.im * z.im));
}

f32x4 c64x2_abs(c64x2 z) {
  f64x2 r = magnitude(widen(z));
  return f32x4_from_f64x2(r, r);
}

DF_NO_INLINE f32x4 c64x2_angle(c64x2 z) { return f32x4_atan2(c64x2_imag(z), c64x2_real(z)); }

// A real divisor divides each part, so that x / 0 is infinite and x / Infinity is 0.
c64x2 c64x2_div(c64x2 x, c64x2 y) {
  wide a = widen(x), b = widen(y);
  f64x2 norm = b.re * b.re + b.im * b.im;
  c64x2 quotient = narrow((a.re * b.re + a.im * b.im) / norm, (a.im * b.re - a.re * b.im) / norm);
  return f32x4_select(DF_SHUFFLE(y, y, 1, 1, 3, 3) == 0, x / DF_SHUFFLE(y, y, 0, 0, 2, 2),
                      quotient);
}

c64x2 c64x2_exp(c64x2 z) {
  f32x4 im = DF_SHUFFLE(z, z, 1, 1, 3, 3);
  f32x4_angle angle = f32x4_angle_split(f32x4_abs(im));
  angle.quadrant += (u32x4){1, 0, 1, 0};
  c64x2 unit = f32x4_flip_sign(f32x4_angle_sine(angle, 0), (u32x4)im & (u32x4){0, ~0U, 0, ~0U});
  // e^re is applied in halves, since it may overflow where its product with a sine does not.
  f32x4 half = f32x4_exp(0.5f * DF_SHUFFLE(z, z, 0, 0, 2, 2));
  return f32x4_select(unit == 0, unit, unit * half * half);
}

c64x2 c64x2_log(c64x2 z) {
  f64x2 r = magnitude(widen(z));
  return c64x2_of((f32x4){(float)log(r[0]), (float)log(r[1])}, c64x2_angle(z));
}

// The larger part of the root comes from a sum, and the smaller from that, so nothing cancels.
c64x2 c64x2_sqrt(c64x2 z) {
  wide w = widen(z);
  f64x2 height = f64x2_abs(w.im), larger = f64x2_sqrt(0.5 * (magnitude(w) + f64x2_abs(w.re)));
  i64x2 is_extreme = (i64x2)((larger == 0) | (height == INFINITY));
  f64x2 smaller = f64x2_select(is_extreme, height, 0.5 * height / larger);
  i64x2 is_left = (i64x2)(w.re < 0);
  f64x2 im = f64x2_select(is_left, larger, smaller);
  return narrow(f64x2_select(is_left, smaller, larger), f64x2_select((i64x2)(w.im < 0), -im, im));
}

// One number, as {re, im}.
DF_INLINE f64x2 times(f64x2 x, f64x2 y) { return x * y[0] + (f64x2){-x[1], x[0]} * y[1]; }

// Small whole powers are products, so that i^2 is exactly -1. Up to this one, none overflows.
enum { MOST_FACTORS = 7 };

static DF_NO_INLINE f64x2 power(f64x2 x, f64x2 y) {
  double norm = x[0] * x[0] + x[1] * x[1];
  if (y[1] == 0 && y[0] >= 0 && y[0] <= MOST_FACTORS && y[0] == floor(y[0])) {
    f64x2 product = y[0] == 0 ? (f64x2){1, 0} : x;
    DF_AS_WRITTEN
    for (int i = 1; i < (int)y[0]; i++) product = times(product, x);
    return product;
  }
  if (norm == 0 && y[0] > 0) return f64x2_splat(0);
  f64x2 exponent = times((f64x2){0.5 * log(norm), atan2(x[1], x[0])}, y);
  return exp(exponent[0]) * (f64x2){cos(exponent[1]), sin(exponent[1])};
}

c64x2 c64x2_pow(c64x2 x, c64x2 y) {
  return f32x4_from_f64x2(power(f64x2_from_low(x), f64x2_from_low(y)),
                          power(f64x2_from_high(x), f64x2_from_high(y)));
}
