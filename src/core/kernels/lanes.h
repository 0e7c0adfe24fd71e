// The vocabulary of elementwise formulas: functions that take a vector of any fitting type, so that
// one expression serves every dtype. float32 and int32 are SIMD throughout. float64 calls libm for
// three functions, and int64 goes lane by lane where it must.
#ifndef DF_KERNELS_LANES_H
#define DF_KERNELS_LANES_H

#include "kernels/vector_math.h"

// What float64 takes from libm, lane by lane.
DF_INLINE f64x2 f64x2_erf(f64x2 x) { return (f64x2){erf(x[0]), erf(x[1])}; }
DF_INLINE f64x2 f64x2_erfc(f64x2 x) { return (f64x2){erfc(x[0]), erfc(x[1])}; }
DF_INLINE f64x2 f64x2_fmod(f64x2 x, f64x2 y) { return (f64x2){fmod(x[0], y[0]), fmod(x[1], y[1])}; }

// The function `name` for the type of `x`.
#define DF_FOR_FLOAT(name, x) _Generic((x), f32x4 : f32x4_##name, f64x2 : f64x2_##name)
#define DF_FOR_NUMBER(name, x)   \
  _Generic((x), f32x4            \
           : f32x4_##name, f64x2 \
           : f64x2_##name, i32x4 \
           : i32x4_##name, i64x2 \
           : i64x2_##name)

// `value` in every lane of a vector of the type of `like`.
#define lanes_of(like, value) DF_FOR_NUMBER(splat, like)(value)
#define lanes_select(mask, x, y) \
  ((__typeof__(x))i32x4_select((i32x4)(mask), (i32x4)(x), (i32x4)(y)))
// `x` where the mask is set, else zero.
#define lanes_keep(mask, x) ((__typeof__(x))((i32x4)(mask) & (i32x4)(x)))
// Integers as unsigned, so that their arithmetic wraps; floats as they are.
#define lanes_wrapping(x) _Generic((x), i32x4 : (u32x4)(x), i64x2 : (u64x2)(x), default : (x))

// Division that rounds down, its remainder, and powers. No integer traps: a divisor of zero gives
// some value, and the least integer over -1 gives itself.

#define DF_DEFINE_FLOAT_ARITHMETIC(V)                                                        \
  DF_INLINE V V##_floor_div(V x, V y) { return V##_floor(x / y); }                           \
  DF_INLINE V V##_floor_mod(V x, V y) {                                                      \
    V r = V##_fmod(x, y);                                                                    \
    return lanes_select((r != 0) & ((r < 0) ^ (y < 0)), r + y, r);                           \
  }                                                                                          \
  /* As V_max and V_min but for the order of zeros, at a third of the cost on x86. */        \
  DF_INLINE V V##_maximum(V x, V y) { return (V)((i32x4)V##_pmax(x, y) | (i32x4)(y != y)); } \
  DF_INLINE V V##_minimum(V x, V y) { return (V)((i32x4)V##_pmin(x, y) | (i32x4)(y != y)); }

DF_DEFINE_FLOAT_ARITHMETIC(f32x4)
DF_DEFINE_FLOAT_ARITHMETIC(f64x2)

// Doubles divide 32-bit integers well enough to round down exactly. Adding 1.5 * 2^52 then leaves
// the quotient, wrapped, in the low half of each lane.
DF_INLINE i32x4 i32x4_floor_div(i32x4 x, i32x4 y) {
  f64x2 low = f64x2_floor((f64x2){x[0], x[1]} / (f64x2){y[0], y[1]}) + 0x1.8p52;
  f64x2 high = f64x2_floor((f64x2){x[2], x[3]} / (f64x2){y[2], y[3]}) + 0x1.8p52;
  return DF_SHUFFLE((i32x4)low, (i32x4)high, 0, 2, 4, 6);
}

DF_INLINE int64_t df_floor_div64(int64_t x, int64_t y) {
  if (y == 0 || y == -1) return (int64_t)(0 - (uint64_t)x);
  return x / y - (x % y != 0 && (x < 0) != (y < 0));
}

DF_INLINE i64x2 i64x2_floor_div(i64x2 x, i64x2 y) {
  return (i64x2){df_floor_div64(x[0], y[0]), df_floor_div64(x[1], y[1])};
}

#define DF_DEFINE_INTEGER_ARITHMETIC(V, U)                                                  \
  DF_INLINE V V##_floor_mod(V x, V y) { return (V)((U)x - (U)V##_floor_div(x, y) * (U)y); } \
  DF_INLINE V V##_pow(V x, V y) {                                                           \
    U power = (U)V##_splat(1);                                                              \
    for (U base = (U)x, bits = (U)y; i32x4_any((i32x4)bits); base *= base, bits >>= 1) {    \
      power = lanes_select(0 - (bits & 1), power * base, power);                            \
    }                                                                                       \
    return (V)power;                                                                        \
  }                                                                                         \
  DF_INLINE V V##_abs(V x) { return lanes_select(x < 0, (V)(0 - (U)x), x); }                \
  DF_INLINE V V##_nearest(V x) { return x; }                                                \
  DF_INLINE V V##_maximum(V x, V y) { return lanes_select(x < y, y, x); }                   \
  DF_INLINE V V##_minimum(V x, V y) { return lanes_select(y < x, y, x); }

DF_DEFINE_INTEGER_ARITHMETIC(i32x4, u32x4)
DF_DEFINE_INTEGER_ARITHMETIC(i64x2, u64x2)

#define lanes_abs(x) DF_FOR_NUMBER(abs, x)(x)
#define lanes_nearest(x) DF_FOR_NUMBER(nearest, x)(x)
#define lanes_floor_div(x, y) DF_FOR_NUMBER(floor_div, x)(x, y)
#define lanes_floor_mod(x, y) DF_FOR_NUMBER(floor_mod, x)(x, y)
#define lanes_pow(x, y) DF_FOR_NUMBER(pow, x)(x, y)
// NaN if either is.
#define lanes_max(x, y) DF_FOR_NUMBER(maximum, x)(x, y)
#define lanes_min(x, y) DF_FOR_NUMBER(minimum, x)(x, y)

// Any other function of floats, by its name in C: lanes_math(exp, x), lanes_math(atan2, y, x).
#define lanes_math(name, ...) DF_FOR_FLOAT(name, DF_FIRST(__VA_ARGS__, 0))(__VA_ARGS__)
#define DF_FIRST(first, ...) first

#endif
