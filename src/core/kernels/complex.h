// Arithmetic on complex64. A number is two floats, the real part first, so a vector holds two
// numbers. Real operands and results are in lanes 0 and 1.
//
// Whatever could overflow on the way to a result that fits is computed in double precision.
#ifndef DF_KERNELS_COMPLEX_H
#define DF_KERNELS_COMPLEX_H

#include "kernels/simd.h"

typedef f32x4 c64x2;

DF_INLINE c64x2 c64x2_of(f32x4 re, f32x4 im) { return DF_SHUFFLE(re, im, 0, 4, 1, 5); }
DF_INLINE c64x2 c64x2_of_real(f32x4 re) { return c64x2_of(re, f32x4_splat(0)); }
DF_INLINE f32x4 c64x2_real(c64x2 z) { return DF_SHUFFLE(z, z, 0, 2, 0, 2); }
DF_INLINE f32x4 c64x2_imag(c64x2 z) { return DF_SHUFFLE(z, z, 1, 3, 1, 3); }

DF_INLINE c64x2 c64x2_conj(c64x2 z) {
  return (c64x2)((i32x4)z ^ (i32x4){0, INT32_MIN, 0, INT32_MIN});
}

DF_INLINE c64x2 c64x2_times_i(c64x2 z) {
  z = c64x2_conj(z);
  return DF_SHUFFLE(z, z, 1, 0, 3, 2);
}

DF_INLINE c64x2 c64x2_mul(c64x2 x, c64x2 y) {
  return x * DF_SHUFFLE(y, y, 0, 0, 2, 2) + c64x2_times_i(x) * DF_SHUFFLE(y, y, 1, 1, 3, 3);
}

// A mask of 64 bits for each number.
DF_INLINE i32x4 c64x2_equal(c64x2 x, c64x2 y) {
  i32x4 parts = x == y;
  return parts & DF_SHUFFLE(parts, parts, 1, 0, 3, 2);
}

f32x4 c64x2_abs(c64x2 z);
f32x4 c64x2_angle(c64x2 z);
c64x2 c64x2_div(c64x2 x, c64x2 y);
c64x2 c64x2_exp(c64x2 z);
// Principal values, cut along the negative real axis. As in TensorFlow, the sign of an imaginary
// zero chooses the side, except for the square root, which takes the upper one.
c64x2 c64x2_log(c64x2 z);
c64x2 c64x2_sqrt(c64x2 z);
c64x2 c64x2_pow(c64x2 x, c64x2 y);

#endif
