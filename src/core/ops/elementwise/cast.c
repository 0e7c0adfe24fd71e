// Conversion between dtypes. Casts to integers round towards zero and saturate, and NaN gives 0,
// unless `_wrap` asks for TensorFlow's conversions, which a model from there relies on.
// As in TensorFlow, a complex number is cast to any other dtype as its real part is.
#include "ops/elementwise/define.h"

// Conversions that have two elements, in lanes 0 and 1.

DF_INLINE f64x2 double_of_int32(i32x4 x) { return (f64x2){x[0], x[1]}; }
DF_INLINE f64x2 double_of_complex(c64x2 x) { return f64x2_from_low(c64x2_real(x)); }
DF_INLINE i64x2 int64_of_int32(i32x4 x) { return (i64x2){x[0], x[1]}; }

DF_INLINE i32x4 int32_of_int64(i64x2 x, int64_t low, int64_t high) {
  i32x4 halves = (i32x4)i64x2_minimum(i64x2_maximum(x, i64x2_splat(low)), i64x2_splat(high));
  return DF_SHUFFLE(halves, halves, 0, 2, 0, 2);
}

DF_INLINE i32x4 int32_of_double(f64x2 x, double low, double high) {
  x = lanes_keep(x == x, f64x2_pmin(f64x2_pmax(x, f64x2_splat(low)), f64x2_splat(high)));
  return (i32x4){(int32_t)x[0], (int32_t)x[1]};
}

DF_INLINE i64x2 int64_of_double(f64x2 x) {
  i64x2 too_high = (i64x2)(x >= 0x1p63);
  x = lanes_keep(x < 0x1p63, f64x2_pmax(x, f64x2_splat(-0x1p63)));
  return (i64x2){(int64_t)x[0], (int64_t)x[1]} | (too_high & INT64_MAX);
}

// X(from, its vector, to, the formula), the commonest first.
#define EACH_CAST(X)                                                                      \
  X(DF_INT32, i32x4, DF_FLOAT32, f32x4_from_i32x4(x))                                     \
  X(DF_UINT8, i32x4, DF_FLOAT32, f32x4_from_i32x4(x))                                     \
  X(DF_BOOL, i32x4, DF_FLOAT32, lanes_keep(x, f32x4_splat(1)))                            \
  X(DF_FLOAT64, f64x2, DF_FLOAT32, f32x4_from_f64x2(x, x))                                \
  X(DF_INT64, i64x2, DF_FLOAT32, ((f32x4){(float)x[0], (float)x[1]}))                     \
  X(DF_FLOAT32, f32x4, DF_INT32, i32x4_from_f32x4(x))                                     \
  X(DF_INT64, i64x2, DF_INT32, int32_of_int64(x, INT32_MIN, INT32_MAX))                   \
  X(DF_BOOL, i32x4, DF_INT32, x & 1)                                                      \
  X(DF_UINT8, i32x4, DF_INT32, x)                                                         \
  X(DF_FLOAT64, f64x2, DF_INT32, int32_of_double(x, INT32_MIN, INT32_MAX))                \
  X(DF_INT32, i32x4, DF_INT64, int64_of_int32(x))                                         \
  X(DF_UINT8, i32x4, DF_INT64, int64_of_int32(x))                                         \
  X(DF_BOOL, i64x2, DF_INT64, x & 1)                                                      \
  X(DF_FLOAT32, f32x4, DF_INT64, int64_of_double(f64x2_from_low(x)))                      \
  X(DF_FLOAT64, f64x2, DF_INT64, int64_of_double(x))                                      \
  X(DF_FLOAT32, f32x4, DF_FLOAT64, f64x2_from_low(x))                                     \
  X(DF_INT32, i32x4, DF_FLOAT64, double_of_int32(x))                                      \
  X(DF_UINT8, i32x4, DF_FLOAT64, double_of_int32(x))                                      \
  X(DF_INT64, i64x2, DF_FLOAT64, ((f64x2){(double)x[0], (double)x[1]}))                   \
  X(DF_BOOL, i64x2, DF_FLOAT64, lanes_keep(x, f64x2_splat(1)))                            \
  X(DF_FLOAT32, f32x4, DF_UINT8, i32x4_from_f32x4(f32x4_clamp(x, 0, 255)))                \
  X(DF_INT32, i32x4, DF_UINT8, i32x4_min(i32x4_max(x, i32x4_splat(0)), i32x4_splat(255))) \
  X(DF_INT64, i64x2, DF_UINT8, int32_of_int64(x, 0, 255))                                 \
  X(DF_FLOAT64, f64x2, DF_UINT8, int32_of_double(x, 0, 255))                              \
  X(DF_BOOL, i32x4, DF_UINT8, x & 1)                                                      \
  X(DF_FLOAT32, f32x4, DF_BOOL, x != 0)                                                   \
  X(DF_FLOAT64, f64x2, DF_BOOL, x != 0)                                                   \
  X(DF_INT32, i32x4, DF_BOOL, x != 0)                                                     \
  X(DF_INT64, i64x2, DF_BOOL, x != 0)                                                     \
  X(DF_UINT8, i32x4, DF_BOOL, x != 0)                                                     \
  X(DF_FLOAT32, f32x4, DF_COMPLEX64, c64x2_of_real(x))                                    \
  X(DF_FLOAT64, f64x2, DF_COMPLEX64, c64x2_of_real(f32x4_from_f64x2(x, x)))               \
  X(DF_INT32, i32x4, DF_COMPLEX64, c64x2_of_real(f32x4_from_i32x4(x)))                    \
  X(DF_UINT8, i32x4, DF_COMPLEX64, c64x2_of_real(f32x4_from_i32x4(x)))                    \
  X(DF_INT64, i64x2, DF_COMPLEX64, ((c64x2){(float)x[0], 0, (float)x[1], 0}))             \
  X(DF_BOOL, i64x2, DF_COMPLEX64, lanes_keep(x, c64x2_of_real(f32x4_splat(1))))           \
  X(DF_COMPLEX64, c64x2, DF_FLOAT32, c64x2_real(x))                                       \
  X(DF_COMPLEX64, c64x2, DF_FLOAT64, double_of_complex(x))                                \
  X(DF_COMPLEX64, c64x2, DF_INT32, i32x4_from_f32x4(c64x2_real(x)))                       \
  X(DF_COMPLEX64, c64x2, DF_INT64, int64_of_double(double_of_complex(x)))                 \
  X(DF_COMPLEX64, c64x2, DF_UINT8, i32x4_from_f32x4(f32x4_clamp(c64x2_real(x), 0, 255)))  \
  X(DF_COMPLEX64, c64x2, DF_BOOL, double_of_complex(x) != 0)

// Where `_wrap` makes a difference. An integer keeps its low bits. A float out of range, for which
// TensorFlow promises nothing, gives what it does on x86: the least int32 or int64.
#define OR_LEAST(V, in_range, value, least) V##_select((V)(in_range), value, V##_splat(least))
#define LOW_HALVES(x) DF_SHUFFLE((i32x4)(x), (i32x4)(x), 0, 2, 0, 2)

DF_INLINE i32x4 x86_int32_of_float(f32x4 x) {
  return OR_LEAST(i32x4, x < 0x1p31F, i32x4_from_f32x4(x), INT32_MIN);
}

DF_INLINE i32x4 x86_int32_of_double(f64x2 x) {
  i32x4 saturated = int32_of_double(x, INT32_MIN, INT32_MAX);
  return OR_LEAST(i32x4, LOW_HALVES(x < 0x1p31), saturated, INT32_MIN);
}

DF_INLINE i64x2 x86_int64_of_double(f64x2 x) {
  return OR_LEAST(i64x2, x < 0x1p63, int64_of_double(x), INT64_MIN);
}

#define EACH_WRAPPING_CAST(X)                                            \
  X(DF_INT64, i64x2, DF_INT32, LOW_HALVES(x))                            \
  X(DF_FLOAT32, f32x4, DF_INT32, x86_int32_of_float(x))                  \
  X(DF_FLOAT64, f64x2, DF_INT32, x86_int32_of_double(x))                 \
  X(DF_FLOAT32, f32x4, DF_INT64, x86_int64_of_double(f64x2_from_low(x))) \
  X(DF_FLOAT64, f64x2, DF_INT64, x86_int64_of_double(x))                 \
  X(DF_INT32, i32x4, DF_UINT8, x)                                        \
  X(DF_INT64, i64x2, DF_UINT8, LOW_HALVES(x))                            \
  X(DF_FLOAT32, f32x4, DF_UINT8, x86_int32_of_float(x))                  \
  X(DF_FLOAT64, f64x2, DF_UINT8, x86_int32_of_double(x))

#define DEFINE_CAST(From, V, To, expression) \
  DF_DEFINE_VARIANT(cast_##From##_##To, V, expression, From, DF_NO_DTYPE, DF_NO_DTYPE, To)
#define CAST_VARIANT(From, V, To, expression) \
  DF_VARIANT(cast_##From##_##To, From, DF_NO_DTYPE, DF_NO_DTYPE, To),

#define DEFINE_WRAPPING_CAST(From, V, To, expression) \
  DF_DEFINE_VARIANT(wrap_##From##_##To, V, expression, From, DF_NO_DTYPE, DF_NO_DTYPE, To)
#define WRAPPING_VARIANT(From, V, To, expression) \
  DF_VARIANT(wrap_##From##_##To, From, DF_NO_DTYPE, DF_NO_DTYPE, To),

EACH_CAST(DEFINE_CAST)
EACH_WRAPPING_CAST(DEFINE_WRAPPING_CAST)
DF_EACH_PLAIN(DF_DEFINE_FOR_DTYPE, unchanged, DF_UNARY, x)

// The first variant that fits is taken, so the wrapping ones need only come before the rest.
#define COUNT_ONE(...) +1  // NOLINT(bugprone-macro-parentheses): a term of a sum
static const df_variant variants[] = {EACH_WRAPPING_CAST(WRAPPING_VARIANT) EACH_CAST(
    CAST_VARIANT) DF_EACH_PLAIN(DF_VARIANT_FOR_DTYPE, unchanged, DF_UNARY){.loop = NULL}};

DF_WGSL_TO("Cast", WGSL_FLOAT | WGSL_INT | WGSL_BYTE | WGSL_BOOL, DF_FLOAT32, "f32(x)");
DF_WGSL_TO("Cast", WGSL_INT | WGSL_BYTE | WGSL_BOOL, DF_INT32, "i32(x)");
DF_WGSL_TO("Cast", WGSL_INT | WGSL_BYTE | WGSL_BOOL, DF_BOOL, "bool(x)");
DF_WGSL_TO("Cast", WGSL_INT | WGSL_BYTE | WGSL_BOOL, DF_INT64, "i64_of_i32(i32(x))");
DF_WGSL_TO("Cast", WGSL_LONG, DF_INT32, "saturate_long(x)");
DF_WGSL_TO("Cast", WGSL_LONG, DF_INT64, "x");
DF_WGSL_TO("Cast", WGSL_LONG, DF_BOOL, "any(x != vec2u())");
DF_WGSL_TO("Cast", WGSL_FLOAT, DF_BOOL, "magnitude_bits(x) != 0");
// WGSL's own conversion stops at the greatest int32 that a float can hold.
DF_WGSL_TO("Cast", WGSL_FLOAT, DF_INT32,
           "let limit = select(0x7fffffff ^ (bitcast<i32>(x) >> 31), 0, is_nan(x));\n"
           "return select(limit, i32(x), magnitude_bits(x) < 0x4f000000);");
DF_WGSL_FUNCTION("i64_of_f32",
                 "fn i64_of_f32(x: f32) -> vec2u {\n"
                 "let high = floor(abs(x) * 0x1p-32f);\n"
                 "let size = vec2(u32(abs(x) - high * 0x1p32f), u32(high));\n"
                 "return i64_negate_if(size, x < 0);\n"
                 "}");
DF_WGSL_TO("Cast", WGSL_FLOAT, DF_INT64,
           "let greatest = vec2u(0xffffffff, 0x7fffffff);\n"
           "let limit = select(select(greatest, ~greatest, x < 0), vec2u(), is_nan(x));\n"
           "return select(limit, i64_of_f32(x), magnitude_bits(x) < 0x5f000000);");
DF_WGSL_TO("Cast", WGSL_LONG, DF_FLOAT32, "copy_sign(f32_of_u64(i64_abs(x)), f32(i32(x[1])))");
// These take the place of the above where `_wrap` is set.
DF_WGSL_TO("WrappingCast", WGSL_LONG, DF_INT32, "i32(x[0])");
DF_WGSL_TO("WrappingCast", WGSL_FLOAT, DF_INT32,
           "select(i32(-2147483648), i32(x), magnitude_bits(x) < 0x4f000000)");
DF_WGSL_TO("WrappingCast", WGSL_FLOAT, DF_INT64,
           "select(vec2u(0, 0x80000000), i64_of_f32(x), magnitude_bits(x) < 0x5f000000)");

enum { DST_T, TRUNCATE, WRAP };

static const df_elementwise *cast_formula_for(const df_attr *attrs) {
  static const df_elementwise wrapping = {.variants = variants};
  static const df_elementwise saturating = {.variants = &variants[EACH_WRAPPING_CAST(COUNT_ONE)]};
  return attrs[WRAP].i ? &wrapping : &saturating;
}

static const df_elementwise cast_formula = {.choose = cast_formula_for};

static df_status cast_infer(df_infer *c) {
  df_dtype from = df_in(c, 0)->dtype;
  df_dtype to = (df_dtype)c->attrs[DST_T].i;
  if (!df_dtype_in(to, DF_PLAIN)) {
    return df_invalid("cannot cast %s to %s", df_spec_text(df_in(c, 0)), df_dtype_name(to));
  }
  if (c->attrs[TRUNCATE].i && from == DF_FLOAT64 && (to == DF_FLOAT32 || to == DF_COMPLEX64)) {
    return df_fail(DF_UNIMPLEMENTED, "float64 is rounded to float32; Truncate is not supported");
  }
  df_spec spec = df_spec_as(df_in(c, 0), to);
  return df_out(c, &spec);
}

DF_UNARY_GRAD(cast, df_dtype_in(df_spec_of(y)->dtype, DF_INEXACT)
                        ? df_cast(b, upstream, df_spec_of(x)->dtype)
                        : DF_NO_VALUE)
const df_op df_op_cast = {
    .name = "Cast",
    .label = "cast",
    .inputs = DF_ARGS(DF_ARG("x", "SrcT", DF_PLAIN)),
    .outputs = DF_ARGS(DF_ARG("y", "DstT", DF_PLAIN)),
    .attrs =
        DF_ATTRS(DF_ATTR_REQUIRED("DstT", DF_ATTR_DTYPE), DF_ATTR("Truncate", DF_ATTR_BOOL, false),
                 DF_ATTR("_wrap", DF_ATTR_BOOL, false)),
    .moves = 1,
    .infer = cast_infer,
    DF_RUNS_FORMULA(cast),
    .grad = cast_grad,
};
