// Ops that make bools or use them: comparisons, tests of floats, logic and selection.
#include "ops/elementwise/define.h"

#define RELATION_ARGS(dtypes) \
  .inputs = DF_TWO_ARGS("x", "y", dtypes), .outputs = DF_ARGS(DF_ARG_FIXED("z", DF_BOOL))
#define ORDER_OP(name) \
  RELATION_ARGS(DF_NUMBERS), .infer = df_infer_broadcast_bool, DF_RUNS_FORMULA(name)

DF_FORMULA(less, DF_RELATION, DF_EACH_NUMBER, x < y);
DF_WGSL("Less", WGSL_FLOAT | WGSL_INT, "x < y");
DF_WGSL("Less", WGSL_LONG, "i64_less(x, y)");
const df_op df_op_less = {
    .name = "Less",
    .label = "less",
    ORDER_OP(less),
};

DF_FORMULA(less_equal, DF_RELATION, DF_EACH_NUMBER, x <= y);
DF_WGSL("LessEqual", WGSL_FLOAT | WGSL_INT, "x <= y");
DF_WGSL("LessEqual", WGSL_LONG, "!i64_less(y, x)");
const df_op df_op_less_equal = {
    .name = "LessEqual",
    .label = "lessEqual",
    ORDER_OP(less_equal),
};

DF_FORMULA(greater, DF_RELATION, DF_EACH_NUMBER, x > y);
DF_WGSL("Greater", WGSL_FLOAT | WGSL_INT, "x > y");
DF_WGSL("Greater", WGSL_LONG, "i64_less(y, x)");
const df_op df_op_greater = {
    .name = "Greater",
    .label = "greater",
    ORDER_OP(greater),
};

DF_FORMULA(greater_equal, DF_RELATION, DF_EACH_NUMBER, x >= y);
DF_WGSL("GreaterEqual", WGSL_FLOAT | WGSL_INT, "x >= y");
DF_WGSL("GreaterEqual", WGSL_LONG, "!i64_less(x, y)");
const df_op df_op_greater_equal = {
    .name = "GreaterEqual",
    .label = "greaterEqual",
    ORDER_OP(greater_equal),
};

// Whether the shapes broadcast, whatever their unknown sizes turn out to be.
static bool surely_broadcast(const df_spec *x, const df_spec *y) {
  if (x->rank == 0 || y->rank == 0) return true;
  if (x->rank == DF_UNKNOWN || y->rank == DF_UNKNOWN) return false;
  for (int axis = -1; axis >= -x->rank && axis >= -y->rank; axis--) {
    int32_t x_size = df_spec_dim(x, axis);
    int32_t y_size = df_spec_dim(y, axis);
    if (x_size != 1 && y_size != 1 && (x_size != y_size || x_size == DF_UNKNOWN)) return false;
  }
  return true;
}

// Python's == clears incompatible_shape_error: shapes that do not broadcast are then just unequal,
// and the answer is one bool, to which the formula does not apply.
static df_status equality_infer(df_infer *c) {
  const df_spec *x = df_in(c, 0);
  const df_spec *y = df_in(c, 1);
  if (c->attrs[0].i || surely_broadcast(x, y)) return df_infer_broadcast_bool(c);
  df_spec spec =
      df_spec_of_rank(DF_BOOL, df_spec_is_defined(x) && df_spec_is_defined(y) ? 0 : DF_UNKNOWN);
  return df_out(c, &spec);
}

static df_status equality_kernel(df_kernel *k, bool if_unequal) {
  if (k->attrs[0].i || surely_broadcast(&k->in[0]->spec, &k->in[1]->spec))
    return df_elementwise_kernel(k);
  df_tensor_set_int(k->out[0], 0, if_unequal);
  return DF_OK;
}

static df_status equal_kernel(df_kernel *k) { return equality_kernel(k, false); }
static df_status not_equal_kernel(df_kernel *k) { return equality_kernel(k, true); }

static df_string *string_at(df_stream stream, size_t i) {
  df_string *string;
  memcpy(&string, stream.data + i * stream.step * sizeof string, sizeof string);
  return string;
}

static void equal_strings_loop(size_t count, char *out, const df_stream *in) {
  for (size_t i = 0; i < count; i++)
    out[i] = df_string_equal(string_at(in[0], i), string_at(in[1], i));
}

static void not_equal_strings_loop(size_t count, char *out, const df_stream *in) {
  equal_strings_loop(count, out, in);
  for (size_t i = 0; i < count; i++) out[i] ^= 1;
}

// A formula for the plain dtypes, and `name##_strings_loop` for strings.
#define FORMULA_WITH_STRINGS(name, signature, expression, if_complex)                             \
  DF_EACH_COMPLEX(DF_DEFINE_FOR_DTYPE, name, signature, if_complex)                               \
  DF_EACH_ORDERED(DF_DEFINE_FOR_DTYPE, name, signature, expression)                               \
  static const df_elementwise name##_formula = {                                                  \
      .variants = (const df_variant[]){DF_EACH_PLAIN(DF_VARIANT_FOR_DTYPE, name, signature)       \
                                           DF_EXPAND(STRING_VARIANT, name, signature(DF_STRING)), \
                                       {.loop = NULL}}}
#define STRING_VARIANT(name, X, Y, Z, Result) \
  { {X, Y, Z}, Result, NULL, name##_strings_loop }

#define EQUALITY_OP(name)                                                           \
  .kind = DF_OP_ELEMENTWISE, RELATION_ARGS(DF_TENSORS),                             \
  .attrs = DF_ATTRS(DF_ATTR("incompatible_shape_error", DF_ATTR_BOOL, true)),       \
  .storage = DF_OUTPUTS_IN_PLACE, .infer = equality_infer, .kernel = name##_kernel, \
  .elementwise = &name##_formula

FORMULA_WITH_STRINGS(equal, DF_RELATION, x == y, c64x2_equal(x, y));
DF_WGSL("Equal", WGSL_FLOAT | WGSL_INT | WGSL_LONG | WGSL_BOOL, "all(x == y)");
const df_op df_op_equal = {
    .name = "Equal",
    .label = "equal",
    EQUALITY_OP(equal),
};

FORMULA_WITH_STRINGS(not_equal, DF_RELATION, x != y, ~c64x2_equal(x, y));
DF_WGSL("NotEqual", WGSL_FLOAT | WGSL_INT | WGSL_LONG | WGSL_BOOL, "!all(x == y)");
const df_op df_op_not_equal = {
    .name = "NotEqual",
    .label = "notEqual",
    EQUALITY_OP(not_equal),
};

#define PREDICATE_OP(name)                                                              \
  .inputs = DF_ONE_ARG("x", DF_FLOATS), .outputs = DF_ARGS(DF_ARG_FIXED("y", DF_BOOL)), \
  .infer = df_infer_broadcast_bool, DF_RUNS_FORMULA(name)

DF_FORMULA(is_nan, DF_PREDICATE, DF_EACH_FLOAT, x != x);
DF_WGSL("IsNan", WGSL_FLOAT, "is_nan(x)");
const df_op df_op_is_nan = {
    .name = "IsNan",
    .label = "isNaN",
    PREDICATE_OP(is_nan),
};

DF_FORMULA(is_inf, DF_PREDICATE, DF_EACH_FLOAT, lanes_abs(x) == INFINITY);
DF_WGSL("IsInf", WGSL_FLOAT, "magnitude_bits(x) == 0x7f800000");
const df_op df_op_is_inf = {
    .name = "IsInf",
    .label = "isInf",
    PREDICATE_OP(is_inf),
};

DF_FORMULA(is_finite, DF_PREDICATE, DF_EACH_FLOAT, lanes_abs(x) < INFINITY);
DF_WGSL("IsFinite", WGSL_FLOAT, "is_finite(x)");
const df_op df_op_is_finite = {
    .name = "IsFinite",
    .label = "isFinite",
    PREDICATE_OP(is_finite),
};

#define CONNECTIVE_OP(name)                                                    \
  .inputs = DF_ARGS(DF_ARG_FIXED("x", DF_BOOL), DF_ARG_FIXED("y", DF_BOOL)),   \
  .outputs = DF_ARGS(DF_ARG_FIXED("z", DF_BOOL)), .infer = df_infer_broadcast, \
  DF_RUNS_FORMULA(name)

DF_FORMULA(logical_and, DF_BINARY, DF_EACH_BOOL, x &y);
DF_WGSL("LogicalAnd", WGSL_BOOL, "x & y");
const df_op df_op_logical_and = {
    .name = "LogicalAnd",
    .label = "logicalAnd",
    CONNECTIVE_OP(logical_and),
};

DF_FORMULA(logical_or, DF_BINARY, DF_EACH_BOOL, x | y);
DF_WGSL("LogicalOr", WGSL_BOOL, "x | y");
const df_op df_op_logical_or = {
    .name = "LogicalOr",
    .label = "logicalOr",
    CONNECTIVE_OP(logical_or),
};

DF_FORMULA(logical_not, DF_UNARY, DF_EACH_BOOL, ~x);
DF_WGSL("LogicalNot", WGSL_BOOL, "!x");
const df_op df_op_logical_not = {
    .name = "LogicalNot",
    .label = "logicalNot",
    .inputs = DF_ARGS(DF_ARG_FIXED("x", DF_BOOL)),
    .outputs = DF_ARGS(DF_ARG_FIXED("y", DF_BOOL)),
    .infer = df_infer_same_as_input,
    DF_RUNS_FORMULA(logical_not),
};

static void select_strings_loop(size_t count, char *out, const df_stream *in) {
  for (size_t i = 0; i < count; i++) {
    df_string *chosen = string_at(in[in[0].data[i * in[0].step] ? 1 : 2], i);
    memcpy(out + i * sizeof chosen, &chosen, sizeof chosen);
  }
}

static df_value select_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value condition = df_input(node, 0);
  df_value chosen = input == 1 ? df_only_where(b, condition, upstream)
                               : df_only_where_not(b, condition, upstream);
  return df_operand_gradient(b, node, chosen, input);
}

#define SELECTION(T) DF_BOOL, T, T, T
FORMULA_WITH_STRINGS(select, SELECTION, lanes_select(x, y, z), lanes_select(x, y, z));
DF_WGSL("SelectV2", WGSL_FLOAT | WGSL_INT | WGSL_LONG | WGSL_BOOL, "select(z, y, x)");
const df_op df_op_select_v2 = {
    .name = "SelectV2",
    .label = "where",
    .inputs = DF_ARGS(DF_ARG_FIXED("condition", DF_BOOL), DF_ARG("t", "T", DF_TENSORS),
                      DF_ARG("e", "T", DF_TENSORS)),
    .outputs = DF_ONE_ARG("output", DF_TENSORS),
    .moves = 1 << 1 | 1 << 2,
    .infer = df_infer_broadcast,
    DF_RUNS_FORMULA(select),
    .grad = select_grad,
};
