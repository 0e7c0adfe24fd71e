#include "passes/counters.h"

#include "graph/control.h"
#include "ops/array/slice.h"
#include "ops/named.h"

// Sums of a few numbers below this cannot overflow.
enum { LARGE = 1 << 28, MOST_TESTS = 8 };

// -1 unless `value` is a constant from 0 to LARGE.
static int32_t number_of(df_value value) {
  const df_tensor *t = df_constant_of(value);
  bool is_int = t && t->spec.rank == 0 && df_dtype_in(t->spec.dtype, DF_INDICES);
  int64_t number = is_int ? df_tensor_int(t, 0) : -1;
  return number >= 0 && number < LARGE ? (int32_t)number : -1;
}

// `base * scale + offset`, where neither number is negative or LARGE.
typedef struct affine {
  df_value base;
  int64_t scale, offset;
} affine;

static affine affine_of(df_value value) {
  for (affine a = {df_skip_identities(value), 1, 0};;) {
    const df_node *node = a.base.node;
    bool adds = node->op == &df_op_add_v2;
    if (!adds && node->op != &df_op_mul) return a;
    int side = number_of(df_input(node, 1)) >= 0;
    int64_t term = a.scale * number_of(df_input(node, side));
    if (term < 0 || a.offset + term >= LARGE) return a;
    a.base = df_skip_identities(df_input(node, !side));
    a.offset += adds ? term : 0;
    a.scale = adds ? a.scale : term;
  }
}

int32_t df_counter_bound(const df_node *loop, const df_value *inputs, int index) {
  const df_graph *cond = df_node_function(loop, 0), *body = df_node_function(loop, 1);
  df_value tests[MOST_TESTS] = {cond->results.items[0]};
  affine next = affine_of(body->results.items[index]);
  if (number_of(inputs[index]) < 0 || next.scale != 1 ||
      next.base.node != df_graph_param(body, index))
    return 0;
  for (int i = 0, count = 1; i < count; i++) {
    const df_node *test = df_skip_identities(tests[i]).node;
    for (int j = 0; j < 2 && test->op == &df_op_logical_and && count < MOST_TESTS; j++) {
      tests[count++] = df_input(test, j);
    }
    if (test->op != &df_op_less || df_input(test, 0).node != df_graph_param(cond, index)) continue;
    df_value bound = df_input(test, 1);
    for (int j = 0; j < loop->inputs.count; j++) {
      if (bound.node == df_graph_param(cond, j) && df_is_loop_invariant(body, j)) bound = inputs[j];
    }
    if (number_of(bound) > 0 && df_spec_of(tests[0])->rank == 0) return number_of(bound);
  }
  return 0;
}

void df_settle_slice(const df_rewriter *r, df_node *slice) {
  const df_spec *whole = df_spec_of(df_input(slice, 0));
  const df_node *begin = df_input(slice, 1).node, *end = df_input(slice, 2).node;
  df_box_axis box[DF_MAX_RANK];
  df_spec spec = slice->outputs.items[0].spec;
  if (!df_spec_is_defined(whole) || begin->op != &df_op_pack || end->op != &df_op_pack ||
      !df_strided_box(slice, box)) {
    return;
  }
  for (int axis = 0, at = 0; axis < whole->rank; axis++) {
    if (box[axis].count != DF_UNKNOWN) continue;
    int entry = box[axis].entry;
    affine from = affine_of(df_input(begin, entry)), to = affine_of(df_input(end, entry));
    int32_t bound = (int32_t)df_map_get_number(&r->counter_bounds, df_value_key(from.base));
    bool has_end = !((uint64_t)slice->attrs[DF_END_MASK].i >> entry & 1);
    if (!box[axis].is_indexed || !has_end || !df_same_value(from.base, to.base) || bound == 0 ||
        to.scale != from.scale || to.offset <= from.offset ||
        (bound - 1) * to.scale + to.offset > whole->dims[axis]) {
      return;
    }
    while (spec.dims[at] != DF_UNKNOWN) at++;
    spec.dims[at] = (int32_t)(to.offset - from.offset);
  }
  slice->outputs.items[0].spec = spec;
}
