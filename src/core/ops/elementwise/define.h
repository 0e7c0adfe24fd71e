// How an elementwise op is written: a formula, a gradient and a descriptor.
//
//   DF_FORMULA(exp, DF_UNARY, DF_EACH_FLOAT, lanes_math(exp, x));
//   DF_UNARY_GRAD(exp, df_mul(b, upstream, y))
//   const df_op df_op_exp = {.name = "Exp", DF_UNARY_OP(exp, DF_FLOATS), .grad = exp_grad};
//
// The formula is stated once, in the words of kernels/lanes.h, and compiled for each dtype.
#ifndef DF_OPS_ELEMENTWISE_DEFINE_H
#define DF_OPS_ELEMENTWISE_DEFINE_H

#include "graph/expr.h"
#include "kernels/complex.h"
#include "kernels/lanes.h"
#include "ops/elementwise/formula.h"

// Sets of dtypes, each with the vector that holds it.
#define DF_EACH_FLOAT(X, ...) X(DF_FLOAT32, f32x4, __VA_ARGS__) X(DF_FLOAT64, f64x2, __VA_ARGS__)
#define DF_EACH_SIGNED(X, ...) \
  DF_EACH_FLOAT(X, __VA_ARGS__) X(DF_INT32, i32x4, __VA_ARGS__) X(DF_INT64, i64x2, __VA_ARGS__)
#define DF_EACH_NUMBER(X, ...) DF_EACH_SIGNED(X, __VA_ARGS__) X(DF_UINT8, i32x4, __VA_ARGS__)
#define DF_EACH_BOOL(X, ...) X(DF_BOOL, i32x4, __VA_ARGS__)
#define DF_EACH_COMPLEX(X, ...) X(DF_COMPLEX64, c64x2, __VA_ARGS__)
#define DF_EACH_SUMMABLE(X, ...) DF_EACH_NUMBER(X, __VA_ARGS__) DF_EACH_COMPLEX(X, __VA_ARGS__)
#define DF_EACH_ORDERED(X, ...) DF_EACH_NUMBER(X, __VA_ARGS__) DF_EACH_BOOL(X, __VA_ARGS__)
#define DF_EACH_PLAIN(X, ...) DF_EACH_ORDERED(X, __VA_ARGS__) DF_EACH_COMPLEX(X, __VA_ARGS__)

// Signatures: the dtypes of three operands and of the result.
#define DF_UNARY(T) T, DF_NO_DTYPE, DF_NO_DTYPE, T
#define DF_BINARY(T) T, T, DF_NO_DTYPE, T
#define DF_TERNARY(T) T, T, T, T
#define DF_PREDICATE(T) T, DF_NO_DTYPE, DF_NO_DTYPE, DF_BOOL
#define DF_RELATION(T) T, T, DF_NO_DTYPE, DF_BOOL

// Defines `name##_formula`, a df_elementwise, from an expression in the operands x, y and z. Other
// fields of the struct may follow the expression.
#define DF_FORMULA(name, signature, each, expression, ...)                                         \
  DF_FOR(each, DF_DEFINE_FOR_DTYPE, name, signature, expression)                                   \
  static const df_elementwise name##_formula = {                                                   \
      .variants = (const df_variant[]){each(DF_VARIANT_FOR_DTYPE, name, signature){.loop = NULL}}, \
      __VA_ARGS__}

// The same for an op that also takes complex64, with an expression of its own for that.
#define DF_FORMULA_WITH_COMPLEX(name, signature, each, expression, if_complex, ...)         \
  DF_FOR(each, DF_DEFINE_FOR_DTYPE, name, signature, expression)                            \
  DF_EACH_COMPLEX(DF_DEFINE_FOR_DTYPE, name, signature, if_complex)                         \
  static const df_elementwise name##_formula = {                                            \
      .variants =                                                                           \
          (const df_variant[]){each(DF_VARIANT_FOR_DTYPE, name, signature) DF_EACH_COMPLEX( \
              DF_VARIANT_FOR_DTYPE, name, signature){.loop = NULL}},                        \
      __VA_ARGS__}

// The formula for the GPU, where the last input is of one of `dtypes` (WGSL_FLOAT and so on; see
// gpu/wgsl/formulas.h). The build collects each statement that starts a line with one of these
// names into the GPU's module, so here they are nothing.
#define DF_WGSL(op, dtypes, text) _Static_assert(true, "")
// The same where the dtype of the result tells formulas apart.
#define DF_WGSL_TO(op, dtypes, result, text) _Static_assert(true, "")
// A WGSL function that formulas may call.
#define DF_WGSL_FUNCTION(name, text) _Static_assert(true, "")

#define DF_FOR(each, ...) each(__VA_ARGS__)
#define DF_DEFINE_FOR_DTYPE(T, V, name, signature, expression) \
  DF_EXPAND(DF_DEFINE_VARIANT, name##_##T, V, expression, signature(T))
#define DF_VARIANT_FOR_DTYPE(T, V, name, signature) DF_EXPAND(DF_VARIANT, name##_##T, signature(T)),
#define DF_EXPAND(macro, ...) macro(__VA_ARGS__)

// Defines the formula `id` on vectors of type V, and its loop.
#define DF_DEFINE_VARIANT(id, V, expression, X, Y, Z, Result)                            \
  DF_INLINE df_lanes id(df_lanes first, df_lanes second, df_lanes third) {               \
    __attribute__((unused)) const V x = (V)first, y = (V)second, z = (V)third;           \
    df_lanes result = (df_lanes)(expression);                                            \
    return (Result) == DF_UINT8 ? result & 0xff : result;                                \
  }                                                                                      \
  static void id##_loop(size_t count, char *out, const df_stream *in) {                  \
    const size_t n = df_is_wide(X) || df_is_wide(Y) || df_is_wide(Result) ? 2 : 4;       \
    df_stream x = in[0], y = in[(Y) ? 1 : 0], z = in[(Z) ? 2 : 0];                       \
    _Pragma("GCC unroll 1") for (; count > 0; count -= n) {                              \
      df_lanes result =                                                                  \
          id(df_lanes_read(&x, X, n), df_lanes_read(&y, Y, n), df_lanes_read(&z, Z, n)); \
      df_lanes_write(out, Result, n, result);                                            \
      out += n * df_dtype_size(Result);                                                  \
    }                                                                                    \
  }
#define DF_VARIANT(id, X, Y, Z, Result) \
  { {X, Y, Z}, Result, id, id##_loop }

DF_INLINE bool df_is_wide(df_dtype dtype) {
  return dtype == DF_FLOAT64 || dtype == DF_INT64 || dtype == DF_COMPLEX64;
}

// Takes `count` elements from a stream, laid out as df_lanes says.
DF_INLINE df_lanes df_lanes_read(df_stream *stream, df_dtype dtype, size_t count) {
  df_lanes lanes = {0};
  if (dtype == DF_NO_DTYPE) return lanes;
  const uint8_t *p = (const uint8_t *)stream->data;
  size_t bytes = count * df_dtype_size(dtype);
  stream->data += stream->step * bytes;
  if (dtype == DF_BOOL) return count == 4 ? -i32x4_load_bytes(p) : (df_lanes)(i64x2){-p[0], -p[1]};
  if (dtype == DF_UINT8) return count == 4 ? i32x4_load_bytes(p) : (df_lanes){p[0], p[1]};
  memcpy(&lanes, p, bytes);
  return lanes;
}

DF_INLINE void df_lanes_write(char *out, df_dtype dtype, size_t count, df_lanes lanes) {
  uint8_t *p = (uint8_t *)out;
  if (dtype == DF_BOOL) lanes &= 1;
  if (df_dtype_size(dtype) > 1) {
    memcpy(p, &lanes, count * df_dtype_size(dtype));
  } else if (count == 4) {
    i32x4_store_bytes(p, lanes);
  } else {
    p[0] = (uint8_t)lanes[0];
    p[1] = (uint8_t)lanes[dtype == DF_BOOL ? 2 : 1];
  }
}

// Defines `name##_grad` for y = op(x), from an expression in b, upstream, x, y and node.
#define DF_UNARY_GRAD(name, for_x)                                                                \
  static df_value name##_grad(df_builder *b, const df_node *node, df_value upstream, int input) { \
    __attribute__((unused)) df_value x = df_input(node, input), y = df_result(node, 0);           \
    return (for_x);                                                                               \
  }

// The same for z = op(x, y). The expressions have the shape of z, and are summed down from it.
#define DF_BINARY_GRAD(name, for_x, for_y)                                                        \
  static df_value name##_grad(df_builder *b, const df_node *node, df_value upstream, int input) { \
    __attribute__((unused)) df_value x = df_input(node, 0), y = df_input(node, 1),                \
                                     z = df_result(node, 0);                                      \
    return df_operand_gradient(b, node, input == 0 ? (for_x) : (for_y), input);                   \
  }

// Shorthand for gradients. That of an op on complex numbers conjugates its slope; see complex.c.
static inline df_value df_chain(df_builder *b, df_value upstream, df_value slope) {
  return df_mul(b, upstream, df_conj(b, slope));
}

static inline df_value df_times(df_builder *b, double factor, df_value x) {
  return df_mul(b, df_scalar_like(b, x, factor), x);
}

static inline df_value df_one_minus(df_builder *b, df_value x) {
  return df_sub(b, df_scalar_like(b, x, 1), x);
}

static inline df_value df_plus(df_builder *b, df_value x, double term) {
  return df_add(b, x, df_scalar_like(b, x, term));
}

// `x` where the condition holds, else zero.
static inline df_value df_only_where(df_builder *b, df_value condition, df_value x) {
  return df_where(b, condition, x, df_scalar_like(b, x, 0));
}

static inline df_value df_only_where_not(df_builder *b, df_value condition, df_value x) {
  return df_where(b, condition, df_scalar_like(b, x, 0), x);
}

// Fields of a descriptor.
#define DF_RUNS_FORMULA(name)                                                    \
  .kind = DF_OP_ELEMENTWISE, .storage = DF_OUTPUTS_IN_PLACE, .parallel = {1, 0}, \
  .kernel = df_elementwise_kernel, .elementwise = &name##_formula
#define DF_ONE_ARG(name, dtypes) DF_ARGS(DF_ARG(name, "T", dtypes))
#define DF_TWO_ARGS(first, second, dtypes) \
  DF_ARGS(DF_ARG(first, "T", dtypes), DF_ARG(second, "T", dtypes))

#define DF_UNARY_OP(name, dtypes)                                        \
  .inputs = DF_ONE_ARG("x", dtypes), .outputs = DF_ONE_ARG("y", dtypes), \
  .infer = df_infer_same_as_input, DF_RUNS_FORMULA(name)
#define DF_BINARY_OP(name, dtypes)                                             \
  .inputs = DF_TWO_ARGS("x", "y", dtypes), .outputs = DF_ONE_ARG("z", dtypes), \
  .infer = df_infer_broadcast, DF_RUNS_FORMULA(name)

#endif
