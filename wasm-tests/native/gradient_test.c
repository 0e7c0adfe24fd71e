// Differentiating calls, branches and loops while each allocation fails in turn.
#include "base/alloc.h"
#include "check.h"
#include "exec/run.h"
#include "grad/backprop.h"
#include "graph/control.h"
#include "graph/function.h"

static const df_spec FLOAT = {.dtype = DF_FLOAT64};
static const df_spec COUNT = {.dtype = DF_INT32};

static df_graph *finish(df_builder *b, int count, df_value *results) {
  return df_end_function(b, &(df_values){.items = results, .count = count});
}

static df_graph *product(void) {
  df_builder b = df_begin_function(NULL, "product");
  df_value x = df_parameter(&b, &FLOAT, "x");
  df_value y = df_parameter(&b, &FLOAT, "y");
  return finish(&b, DF_VALUES(df_neg(&b, df_mul(&b, df_neg(&b, x), y))));
}

static df_graph *branch(df_value y, df_value x, bool is_call) {
  df_builder b = df_begin_function(NULL, "branch");
  df_graph *callee = is_call ? df_builder_keep(&b, product()) : NULL;
  df_value result = callee ? df_result(df_call(&b, callee, DF_VALUES(y, x)), 0) : df_mul(&b, y, x);
  return finish(&b, DF_VALUES(result));
}

static df_graph *loop_function(df_value x, bool is_body) {
  df_builder b = df_begin_function(NULL, "loop");
  df_value i = df_parameter(&b, &COUNT, "i");
  df_value y = df_parameter(&b, &FLOAT, "y");
  df_value is_early = df_apply(&b, "Less", i, df_int(&b, is_body ? 2 : 3));
  if (!is_body) return finish(&b, DF_VALUES(is_early));
  df_graph *early = df_builder_keep(&b, branch(y, x, true));
  df_graph *late = df_builder_keep(&b, branch(y, x, false));
  df_value next = df_result(df_if(&b, is_early, early, late, 0, NULL), 0);
  return finish(&b, DF_VALUES(df_add(&b, i, df_int(&b, 1)), next));
}

static df_value derivative(df_builder *b, df_value y, df_value x) {
  df_nodes order = {0};
  for (int i = 0; b->status == DF_OK && i < b->graph->nodes.count; i++) {
    df_builder_ok(b, df_vec_push(&order, b->graph->nodes.items[i]));
  }
  df_backprop bp = {.b = b};
  df_backprop_add_source(&bp, x);
  df_backprop_analyse(&bp, &order);
  df_backprop_add(&bp, y, df_scalar(b, DF_FLOAT64, 1));
  df_backprop_run(&bp, &order);
  df_value slope = df_gradient_to_dense(b, df_backprop_gradient(&bp, x), x);
  df_backprop_free(&bp);
  df_vec_free(&order);
  return slope;
}

// Of x to the fourth, which a loop works out with a branch and a call in each step.
static df_graph *derivative_of_power(int order) {
  df_builder b = df_begin_function(NULL, "power");
  df_value x = df_parameter(&b, &FLOAT, "x");
  df_graph *cond = df_builder_keep(&b, loop_function(x, false));
  df_graph *body = df_builder_keep(&b, loop_function(x, true));
  df_value y = df_result(df_while(&b, cond, body, DF_VALUES(df_int(&b, 0), x)), 1);
  for (int i = 0; i < order; i++) y = derivative(&b, y, x);
  return finish(&b, DF_VALUES(y));
}

static double value_at(df_graph *function, double x) {
  df_tensors feeds = {0};
  CHECK_OK(df_tensors_take(&feeds, df_tensor_scalar(DF_FLOAT64, x)));
  df_run *run = df_run_new(function, df_program_of_function(function), &feeds);
  CHECK_OK(df_run_resume(run, 0));
  double value = df_tensor_number(run->results.items[0], 0);
  df_release(run);
  df_tensors_free(&feeds);
  return value;
}

TEST(a_loop_has_derivatives_of_each_order) {
  const double expected[] = {16, 32, 48, 48};
  for (int order = 0; order < 4; order++) {
    df_graph *function = derivative_of_power(order);
    CHECK_MSG(function, "%s", df_error_message());
    CHECK_NEAR(value_at(function, 2), expected[order], 0);
    df_release(function);
  }
}

TEST(a_gradient_that_runs_out_of_memory_leaves_nothing_behind) {
  size_t before = df_live_bytes();
  df_graph *function = NULL;
  for (uint32_t n = 1; !function; n++) {
    df_fail_allocation(n);
    function = derivative_of_power(1);
    bool failed = df_fail_allocation(0) == 0;
    if (function) CHECK_NEAR(value_at(function, 2), 32, 0);
    if (!failed) break;
    df_release(function);
    function = NULL;
    CHECK_EQ(df_live_bytes(), before);
  }
  CHECK(function);
  df_release(function);
}
