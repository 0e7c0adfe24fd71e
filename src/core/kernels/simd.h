// The one SIMD header: 128-bit vectors as compiler vector extensions, so that arithmetic, bit
// operations, comparisons and `v[lane]` are written with C's own operators. What C cannot spell is
// a WebAssembly instruction here, with a plain loop of the same meaning for native builds.
//
// A comparison gives a mask: an integer vector whose lanes are all ones or all zeros. A cast
// between vector types keeps the bits. No load or store needs alignment, and the partial ones touch
// only the lanes they are asked for.
#ifndef DF_KERNELS_SIMD_H
#define DF_KERNELS_SIMD_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __wasm_simd128__
#include <wasm_simd128.h>
#endif

#define DF_INLINE static inline __attribute__((always_inline, unused))

typedef float f32x4 __attribute__((vector_size(16)));
typedef double f64x2 __attribute__((vector_size(16)));
typedef int32_t i32x4 __attribute__((vector_size(16)));
typedef uint32_t u32x4 __attribute__((vector_size(16)));  // for arithmetic that wraps
typedef int64_t i64x2 __attribute__((vector_size(16)));
typedef uint64_t u64x2 __attribute__((vector_size(16)));
typedef uint8_t u8x16 __attribute__((vector_size(16)));

// The lanes of `a` followed by those of `b`, picked by constant indices.
#define DF_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)

// Defines, for a vector type V:
//   V_splat(x)                          x in every lane
//   V_load(p), V_store(p, v)
//   V_load_partial(p, count, fill)      `count` lanes, from none to all, and `fill` in the rest
//   V_store_partial(p, v, count)
//   V_select(mask, a, b)                a where the mask is set, else b
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define DF_DEFINE_VECTOR(V, T, Mask, ...)                                          \
  DF_INLINE V V##_splat(T x) { return (V){__VA_ARGS__}; }                          \
  DF_INLINE V V##_load(const T *p) {                                               \
    V v;                                                                           \
    memcpy(&v, p, sizeof v);                                                       \
    return v;                                                                      \
  }                                                                                \
  DF_INLINE void V##_store(T *p, V v) { memcpy(p, &v, sizeof v); }                 \
  DF_INLINE V V##_load_partial(const T *p, size_t count, T fill) {                 \
    V v = V##_splat(fill);                                                         \
    _Pragma("GCC unroll 16") for (size_t i = 0; i < sizeof v / sizeof fill; i++) { \
      if (i >= count) break;                                                       \
      v[i] = p[i];                                                                 \
    }                                                                              \
    return v;                                                                      \
  }                                                                                \
  DF_INLINE void V##_store_partial(T *p, V v, size_t count) {                      \
    _Pragma("GCC unroll 16") for (size_t i = 0; i < sizeof v / sizeof *p; i++) {   \
      if (i >= count) break;                                                       \
      p[i] = v[i];                                                                 \
    }                                                                              \
  }                                                                                \
  DF_INLINE V V##_select(Mask mask, V a, V b) { return (V)(((Mask)a & mask) | ((Mask)b & ~mask)); }
// NOLINTEND(bugprone-macro-parentheses)

DF_DEFINE_VECTOR(f32x4, float, i32x4, x, x, x, x)
DF_DEFINE_VECTOR(i32x4, int32_t, i32x4, x, x, x, x)
DF_DEFINE_VECTOR(f64x2, double, i64x2, x, x)
DF_DEFINE_VECTOR(i64x2, int64_t, i64x2, x, x)
DF_DEFINE_VECTOR(u8x16, uint8_t, u8x16, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x)

// The body of a function that is one instruction in WebAssembly, and natively `lane` for each i.
#ifdef __wasm_simd128__
#define DF_LANEWISE(V, instruction, lane) return (V)(instruction)
#else
#define DF_LANEWISE(V, instruction, lane)                                           \
  V result = {0};                                                                   \
  for (size_t i = 0; i < sizeof result / sizeof result[0]; i++) result[i] = (lane); \
  return result
#endif

// Defines, for a floating-point vector type V:
//   V_abs V_sqrt V_floor V_ceil V_trunc, V_nearest (ties to even), V_copysign
//   V_min V_max      NaN if either lane is NaN, and -0 below +0
//   V_pmin V_pmax    `b < a ? b : a` and `a < b ? b : a`: far cheaper on x86; a NaN in `a` passes
//                    through, and one in `b` is dropped
#define DF_DEFINE_FLOAT_VECTOR(V, T, Mask)                                                       \
  DF_INLINE V V##_abs(V a) { DF_LANEWISE(V, wasm_##V##_abs((v128_t)a), (T)fabs(a[i])); }         \
  DF_INLINE V V##_sqrt(V a) { DF_LANEWISE(V, wasm_##V##_sqrt((v128_t)a), (T)sqrt(a[i])); }       \
  DF_INLINE V V##_floor(V a) { DF_LANEWISE(V, wasm_##V##_floor((v128_t)a), (T)floor(a[i])); }    \
  DF_INLINE V V##_ceil(V a) { DF_LANEWISE(V, wasm_##V##_ceil((v128_t)a), (T)ceil(a[i])); }       \
  DF_INLINE V V##_trunc(V a) { DF_LANEWISE(V, wasm_##V##_trunc((v128_t)a), (T)trunc(a[i])); }    \
  DF_INLINE V V##_nearest(V a) { DF_LANEWISE(V, wasm_##V##_nearest((v128_t)a), (T)rint(a[i])); } \
  DF_INLINE V V##_copysign(V magnitude, V sign) {                                                \
    return V##_select((Mask)V##_splat((T)-0.0), sign, magnitude);                                \
  }                                                                                              \
  DF_INLINE V V##_min(V a, V b) {                                                                \
    DF_LANEWISE(V, wasm_##V##_min((v128_t)a, (v128_t)b),                                         \
                isnan(a[i]) || a[i] < b[i] || (a[i] == b[i] && signbit(a[i])) ? a[i] : b[i]);    \
  }                                                                                              \
  DF_INLINE V V##_max(V a, V b) {                                                                \
    DF_LANEWISE(V, wasm_##V##_max((v128_t)a, (v128_t)b),                                         \
                isnan(a[i]) || a[i] > b[i] || (a[i] == b[i] && signbit(b[i])) ? a[i] : b[i]);    \
  }                                                                                              \
  DF_INLINE V V##_pmin(V a, V b) {                                                               \
    DF_LANEWISE(V, wasm_##V##_pmin((v128_t)a, (v128_t)b), b[i] < a[i] ? b[i] : a[i]);            \
  }                                                                                              \
  DF_INLINE V V##_pmax(V a, V b) {                                                               \
    DF_LANEWISE(V, wasm_##V##_pmax((v128_t)a, (v128_t)b), a[i] < b[i] ? b[i] : a[i]);            \
  }

DF_DEFINE_FLOAT_VECTOR(f32x4, float, i32x4)
DF_DEFINE_FLOAT_VECTOR(f64x2, double, i64x2)

DF_INLINE i32x4 i32x4_min(i32x4 a, i32x4 b) {
  DF_LANEWISE(i32x4, wasm_i32x4_min((v128_t)a, (v128_t)b), a[i] < b[i] ? a[i] : b[i]);
}

DF_INLINE i32x4 i32x4_max(i32x4 a, i32x4 b) {
  DF_LANEWISE(i32x4, wasm_i32x4_max((v128_t)a, (v128_t)b), a[i] > b[i] ? a[i] : b[i]);
}

// The whole products of lanes 0 and 1, and of lanes 2 and 3.
DF_INLINE u64x2 u64x2_product_low(u32x4 a, u32x4 b) {
  DF_LANEWISE(u64x2, wasm_u64x2_extmul_low_u32x4((v128_t)a, (v128_t)b), (uint64_t)a[i] * b[i]);
}

DF_INLINE u64x2 u64x2_product_high(u32x4 a, u32x4 b) {
  DF_LANEWISE(u64x2, wasm_u64x2_extmul_high_u32x4((v128_t)a, (v128_t)b),
              (uint64_t)a[i + 2] * b[i + 2]);
}

// Whether any lane of a mask is set, and whether all are.
DF_INLINE bool i32x4_any(i32x4 mask) {
#ifdef __wasm_simd128__
  return wasm_v128_any_true((v128_t)mask);
#else
  return (mask[0] | mask[1] | mask[2] | mask[3]) != 0;
#endif
}

DF_INLINE bool i32x4_all(i32x4 mask) { return !i32x4_any(~mask); }

// Conversions of values.

DF_INLINE f32x4 f32x4_from_i32x4(i32x4 a) { return __builtin_convertvector(a, f32x4); }

// Rounds towards zero and saturates; NaN gives 0.
DF_INLINE i32x4 i32x4_from_f32x4(f32x4 a) {
  DF_LANEWISE(i32x4, wasm_i32x4_trunc_sat_f32x4((v128_t)a),
              isnan(a[i])       ? 0
              : a[i] >= 0x1p31f ? INT32_MAX
              : a[i] < -0x1p31f ? INT32_MIN
                                : (int32_t)a[i]);
}

// Lanes 0 and 1, and lanes 2 and 3.
DF_INLINE f64x2 f64x2_from_low(f32x4 a) {
  DF_LANEWISE(f64x2, wasm_f64x2_promote_low_f32x4((v128_t)a), a[i]);
}

DF_INLINE f64x2 f64x2_from_high(f32x4 a) { return f64x2_from_low(DF_SHUFFLE(a, a, 2, 3, 2, 3)); }

DF_INLINE f32x4 f32x4_from_f64x2(f64x2 low, f64x2 high) {
#ifdef __wasm_simd128__
  return DF_SHUFFLE((f32x4)wasm_f32x4_demote_f64x2_zero((v128_t)low),
                    (f32x4)wasm_f32x4_demote_f64x2_zero((v128_t)high), 0, 1, 4, 5);
#else
  return (f32x4){(float)low[0], (float)low[1], (float)high[0], (float)high[1]};
#endif
}

// Four bytes, one to a lane. The store is for lanes from 0 to 255.
DF_INLINE i32x4 i32x4_load_bytes(const uint8_t *p) {
  DF_LANEWISE(i32x4,
              wasm_u32x4_extend_low_u16x8(wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(p))),
              p[i]);
}

DF_INLINE void i32x4_store_bytes(uint8_t *p, i32x4 v) {
#ifdef __wasm_simd128__
  v128_t halves = wasm_i16x8_narrow_i32x4((v128_t)v, (v128_t)v);
  wasm_v128_store32_lane(p, wasm_u8x16_narrow_i16x8(halves, halves), 0);
#else
  for (int i = 0; i < 4; i++) p[i] = (uint8_t)v[i];
#endif
}

// Across the lanes of one vector.

DF_INLINE float f32x4_sum_lanes(f32x4 a) {
  a += DF_SHUFFLE(a, a, 2, 3, 2, 3);
  return a[0] + a[1];
}

// NaN if any lane is.
DF_INLINE float f32x4_max_lanes(f32x4 a) {
  a = f32x4_max(a, DF_SHUFFLE(a, a, 2, 3, 0, 1));
  return f32x4_max(a, DF_SHUFFLE(a, a, 1, 0, 3, 2))[0];
}

// Transposes the 4x4 matrix whose rows are the four vectors.
DF_INLINE void f32x4_transpose(f32x4 rows[4]) {
  f32x4 low01 = DF_SHUFFLE(rows[0], rows[1], 0, 4, 1, 5);
  f32x4 low23 = DF_SHUFFLE(rows[2], rows[3], 0, 4, 1, 5);
  f32x4 high01 = DF_SHUFFLE(rows[0], rows[1], 2, 6, 3, 7);
  f32x4 high23 = DF_SHUFFLE(rows[2], rows[3], 2, 6, 3, 7);
  rows[0] = DF_SHUFFLE(low01, low23, 0, 1, 4, 5);
  rows[1] = DF_SHUFFLE(low01, low23, 2, 3, 6, 7);
  rows[2] = DF_SHUFFLE(high01, high23, 0, 1, 4, 5);
  rows[3] = DF_SHUFFLE(high01, high23, 2, 3, 6, 7);
}

#endif
