// The array ops on random arguments, most of them wrong and some extreme, and with
// allocations that fail. No call may touch memory
// that is not its own or leak a string, and whatever a shape rule concludes from a part of the
// truth must hold for the real result.

#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "check.h"
#include "graph/expr.h"
#include "graph/kernel.h"
#include "samples.h"

enum { MOST_INPUTS = 7, ROUNDS = 16000 };

// A letter for each input: x data, s a scalar of its dtype, i an integer, r an integer for each
// axis, p a pair for each axis, v a short vector of integers, and t any tensor of them. For
// sparse tensors, c is two coordinates, w two elements, and d a dense shape.
static const struct {
  const char *op;
  const char *inputs;
} signatures[] = {
    {"Reshape", "xv"},
    {"ExpandDims", "xi"},
    {"Squeeze", "x"},
    {"Fill", "vs"},
    {"ZerosLike", "x"},
    {"Range", "iii"},
    {"BroadcastTo", "xv"},
    {"BroadcastArgs", "vv"},
    {"Transpose", "xr"},
    {"BroadcastGradientArgs", "vv"},
    {"ReverseV2", "xv"},
    {"InvertPermutation", "v"},
    {"Slice", "xrr"},
    {"StridedSlice", "xrrr"},
    {"Tile", "xr"},
    {"StridedSliceGrad", "vrrrx"},
    {"Pad", "xp"},
    {"PadV2", "xps"},
    {"MirrorPad", "xp"},
    {"MatrixBandPart", "xii"},
    {"ConcatV2", "xxi"},
    {"ConcatOffset", "irr"},
    {"Pack", "xx"},
    {"Unpack", "x"},
    {"Split", "ix"},
    {"SplitV", "xvi"},
    {"GatherV2", "xti"},
    {"GatherNd", "xt"},
    {"Shape", "x"},
    {"Size", "x"},
    {"UnsortedSegmentSum", "xti"},
    {"UnsortedSegmentMax", "xti"},
    {"ScatterNd", "txv"},
    {"TensorScatterAdd", "xcw"},
    {"TensorScatterUpdate", "xcw"},
    {"OneHot", "tiss"},
    {"Cumsum", "xi"},
    {"Cumprod", "xi"},
    {"TopKV2", "xi"},
    {"Unique", "x"},
    {"Where", "x"},
    {"SparseToDense", "cdws"},
    {"SparseAdd", "cwdcwds"},
    {"SparseAddGrad", "wccc"},
    {"SparseTensorDenseMatMul", "cwdx"},
    {"Einsum", "x"},
    {"Einsum", "xx"},
};

static uint32_t state;

static int32_t draw(int32_t bound) {
  state = state * 1664525U + 1013904223U;
  return (int32_t)((state >> 8) % (uint32_t)bound);
}

static int64_t random_integer(void) {
  static const int64_t extremes[] = {INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN, 1LL << 32, 65536};
  if (draw(20) == 0) return extremes[draw(COUNT_OF(extremes))];
  return draw(4) == 0 ? -1 - draw(3) : draw(3);
}

static df_spec random_spec(df_dtype dtype, int rank) {
  df_spec spec = {.dtype = dtype, .rank = rank};
  for (int i = 0; i < rank; i++) spec.dims[i] = draw(8) == 0 ? 0 : 1 + draw(3);
  return spec;
}

static df_tensor *random_input(char kind, df_dtype data, df_dtype index, int rank) {
  df_spec spec = df_spec_scalar(kind == 's' ? data : index);
  if (kind == 'x') spec = random_spec(data, rank);
  if (kind == 't') spec = random_spec(index, draw(3));
  if (kind == 'v' || kind == 'r') spec = df_spec_vector(index, kind == 'v' ? draw(4) : rank);
  if (kind == 'p') spec = (df_spec){.dtype = index, .rank = 2, .dims = {rank, 2}};
  if (kind == 'c') spec = (df_spec){.dtype = index, .rank = 2, .dims = {2, rank}};
  if (kind == 'w') spec = df_spec_vector(data, 2);
  if (kind == 'd') spec = df_spec_vector(index, rank);
  df_tensor *t = df_tensor_new(&spec);
  for (int32_t i = 0; i < t->size; i++) {
    if (spec.dtype == DF_STRING) {
      ((df_string **)t->data)[i] = df_string_new("word", 4);
    } else if (kind == 'd' && draw(8) > 0) {
      df_tensor_set_int(t, i, 3);
    } else {
      df_tensor_set_int(t, i, strchr("xsw", kind) ? draw(100) : random_integer());
    }
  }
  return t;
}

static df_string *random_equation(int operands) {
  static const char *const terms[] = {"",    "i",   "ij",   "ji",   "ii",    "jk", "ijk",
                                      "kij", "...", "...i", "j...", "i...k", "..", "i->"};
  char text[32];
  const char *first = terms[draw(COUNT_OF(terms))], *second = terms[draw(COUNT_OF(terms))];
  snprintf(text, sizeof text, "%s%s%s->%s", first, operands == 2 ? "," : "",
           operands == 2 ? second : "", terms[draw(COUNT_OF(terms))]);
  return df_string_from(text);
}

// A value that tells all of `t`, some elements, some sizes, or nothing.
static df_value blurred(df_builder *b, df_tensor *t) {
  df_spec spec = t->spec;
  int choice = draw(6);
  if (choice < 2) return df_constant(b, t);
  if (choice < 4 && spec.rank == 1 && t->size > 0 && df_dtype_in(spec.dtype, DF_INDICES)) {
    df_value items[4];
    df_spec scalar = df_spec_scalar(spec.dtype);
    for (int i = 0; i < t->size; i++) {
      df_tensor *item = df_builder_keep(b, df_tensor_view(t, &scalar, i));
      items[i] = draw(2) ? df_constant(b, item) : df_placeholder(b, &scalar, NULL);
    }
    return df_result(df_build(b, "Pack", NULL, NULL, t->size, items), 0);
  }
  for (int i = 0; i < spec.rank; i++) {
    if (draw(2)) spec.dims[i] = DF_UNKNOWN;
  }
  if (choice == 5) spec.rank = DF_UNKNOWN;
  return df_placeholder(b, &spec, NULL);
}

static bool foretold(const df_output *known, const df_tensor *real) {
  if (!df_spec_fits(&real->spec, &known->spec)) return false;
  for (int32_t i = 0; known->constant && i < real->size; i++) {
    int64_t item = df_tensor_int(known->constant, i);
    bool unknown = known->partial && item == DF_UNKNOWN_ELEMENT;
    if (!unknown && item != df_tensor_int(real, i)) return false;
  }
  return true;
}

static void check_rule(const df_op *op, const df_attr *attrs, const df_tensors *inputs,
                       const df_tensors *outputs, int round) {
  df_graph *graph = df_graph_new(NULL);
  df_builder b = df_builder_open(graph);
  df_value values[MOST_INPUTS];
  for (int i = 0; i < inputs->count; i++) values[i] = blurred(&b, inputs->items[i]);
  df_node *node = df_add_node(&b, op, attrs, inputs->count, values, NULL);
  CHECK_MSG(node, "round %d: a good call was refused: %s", round, df_error_message());
  for (int i = 0; i < outputs->count; i++) {
    CHECK_MSG(foretold(&node->outputs.items[i], outputs->items[i]), "%s, round %d: %s is not %s",
              op->name, round, df_spec_text(&outputs->items[i]->spec),
              df_spec_text(&node->outputs.items[i].spec));
  }
  df_builder_close(&b);
  df_release(graph);
}

// Whether the op accepted its arguments.
static bool try_random_call(const df_op *op, const char *kinds, int round) {
  df_dtype data = (df_dtype[]){DF_UINT8, DF_INT32, DF_INT64, DF_STRING}[draw(4)];
  df_dtype index = draw(2) ? DF_INT32 : DF_INT64;
  int rank = draw(4);
  df_attr attrs[DF_MAX_ATTRS];
  df_attrs_default(op->attrs, attrs);
  for (int i = 0; i < df_attrs_count(op->attrs); i++) {
    df_attr_kind kind = op->attrs[i].kind;
    if (kind == DF_ATTR_BOOL) attrs[i].i = draw(2);
    if (kind == DF_ATTR_STRING) attrs[i].string = random_equation((int)strlen(kinds));
    if ((kind == DF_ATTR_INT || kind == DF_ATTR_CHOICE) && draw(2)) {
      attrs[i].i = draw(2) ? random_integer() : draw(4);
    }
  }
  df_tensors inputs = {0};
  df_tensors outputs = {0};
  for (; *kinds; kinds++) {
    df_tensor *t = random_input(*kinds, data, index, rank);
    CHECK_OK(df_tensors_take(&inputs, df_retain(t)));  // held twice, so that it is not overwritten
  }
  if (draw(8) == 0) df_fail_allocation(1 + (uint32_t)draw(8));
  bool accepted = df_evaluate(op, attrs, inputs.count, inputs.items, &outputs) == DF_OK;
  df_fail_allocation(0);
  if (accepted) check_rule(op, attrs, &inputs, &outputs, round);
  for (int i = 0; i < inputs.count; i++) df_release(inputs.items[i]);
  df_tensors_free(&inputs);
  df_tensors_free(&outputs);
  df_attrs_release(op->attrs, attrs);
  return accepted;
}

TEST(array_ops_survive_any_arguments_and_their_shape_rules_are_sound) {
  state = 1;
  df_set_memory_limit(df_live_bytes() + (1 << 20));
  for (int i = 0; i < COUNT_OF(signatures); i++) {
    const df_op *op = df_op_find(signatures[i].op);
    int accepted = 0;
    for (int round = 0; round < ROUNDS; round++) {
      accepted += try_random_call(op, signatures[i].inputs, round);
    }
    CHECK_MSG(accepted >= 10, "%s accepted only %d calls", op->name, accepted);
  }
  df_set_memory_limit(SIZE_MAX);
}
