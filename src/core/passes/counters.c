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

// Takes a value as `*base` plus the number that it gives.
static int32_t split_sum(df_value value, df_value *base) {
  *base = df_skip_identities(value);
  if (!df_node_is(base->node, &df_op_add_v2)) return 0;
  int32_t added = number_of(df_input(base->node, 1));
  if (added < 0) return 0;
  *base = df_skip_identities(df_input(base->node, 0));
  return added;
}

int32_t df_counter_bound(const df_node *loop, const df_value *inputs, int index) {
  const df_graph *cond = df_node_function(loop, 0), *body = df_node_function(loop, 1);
  df_value counter, tests[MOST_TESTS] = {cond->results.items[0]};
  split_sum(body->results.items[index], &counter);
  if (number_of(inputs[index]) < 0 || counter.node != df_graph_param(body, index)) return 0;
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
    df_value counter, other;
    int entry = box[axis].entry;
    int32_t from = split_sum(df_input(begin, entry), &counter);
    int32_t to = split_sum(df_input(end, entry), &other);
    int32_t bound = (int32_t)df_map_get_number(&r->counter_bounds, df_value_key(counter));
    bool has_end = !((uint64_t)slice->attrs[DF_END_MASK].i >> entry & 1);
    if (!box[axis].is_indexed || !has_end || !df_same_value(counter, other) || bound == 0 ||
        to <= from || bound - 1 + to > whole->dims[axis]) {
      return;
    }
    while (spec.dims[at] != DF_UNKNOWN) at++;
    spec.dims[at] = to - from;
  }
  slice->outputs.items[0].spec = spec;
}
