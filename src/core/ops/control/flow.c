// Branches and loops. Their kernels only choose what to call next: the executor makes the calls.
#include "graph/control.h"
#include "graph/kernel.h"
#include "ops/control/grads.h"

static const df_spec *param_spec(const df_graph *function, int index) {
  return &df_graph_param(function, index)->outputs.items[0].spec;
}

static const df_spec *result_spec(const df_graph *function, int index) {
  return df_spec_of(function->results.items[index]);
}

// Whether some tensor could have both specs.
static bool may_fit(const df_spec *a, const df_spec *b) {
  df_spec both = *a;
  return a->dtype == b->dtype && (!a->held || !b->held || a->held == b->held) &&
         df_spec_refine(&both, b);
}

static df_status refuse_argument(const df_graph *function, int index, const df_spec *given) {
  return df_invalid("argument %d of %s must be %s, got %s", index, df_string_bytes(function->name),
                    df_spec_text(param_spec(function, index)), df_spec_text(given));
}

// Checks that `function` can be called on the inputs from `first` on.
static df_status check_callable(const df_infer *c, const df_graph *function, int first) {
  const char *name = df_string_bytes(function->name);
  int count = c->input_count - first;
  if (!function->finished) return df_invalid("%s is not finished", name);
  if (df_graph_arity(function) != count) {
    return df_invalid("%s takes %d arguments, got %d", name, df_graph_arity(function), count);
  }
  for (int i = 0; i < count; i++) {
    const df_spec *given = df_in(c, first + i);
    if (!may_fit(given, param_spec(function, i))) return refuse_argument(function, i, given);
  }
  return DF_OK;
}

// Calls `function` on the tensors in `transfer`, of which the rule may have known too little.
static df_status call_checked(df_kernel *k, df_graph *function) {
  // The compiler has made it for just these inputs.
  for (int i = 0; i < k->transfer.count && !function->specialised; i++) {
    const df_spec *given = &k->transfer.items[i]->spec;
    if (!df_spec_fits(given, param_spec(function, i))) return refuse_argument(function, i, given);
  }
  return df_kernel_call(k, function);
}

// As in TensorFlow, a scalar is true unless zero or "", and any other tensor unless it is empty.
static bool is_true(const df_tensor *t) {
  if (t->spec.rank > 0) return t->size > 0;
  if (t->spec.dtype == DF_STRING) return df_string_length(*(df_string **)t->data) > 0;
  return df_tensor_number(t, 0) != 0;
}

static df_status join_results(df_infer *c, const df_graph *branch) {
  if (branch->results.count != c->outputs->count) {
    return df_invalid("the branches give %d and %d results", c->outputs->count,
                      branch->results.count);
  }
  for (int i = 0; i < branch->results.count; i++) {
    df_spec *output = &c->outputs->items[i];
    const df_spec *result = result_spec(branch, i);
    if (output->dtype != result->dtype) {
      return df_invalid("result %d is %s in one branch and %s in another; cast one of them", i,
                        df_spec_text(output), df_spec_text(result));
    }
    *output = df_spec_join(output, result);
  }
  return DF_OK;
}

static df_status branches_infer(df_infer *c, int count, df_graph *const *branches) {
  if (count == 0) return df_invalid("there must be at least one branch");
  for (int i = 0; i < count; i++) DF_TRY(check_callable(c, branches[i], 1));
  for (int i = 0; i < branches[0]->results.count; i++) {
    DF_TRY(df_out(c, result_spec(branches[0], i)));
  }
  for (int i = 1; i < count; i++) DF_TRY(join_results(c, branches[i]));
  return DF_OK;
}

static df_status take_branch(df_kernel *k, df_graph *branch) {
  k->phase = 1;
  DF_TRY(df_kernel_send(k, k->in + 1, k->input_count - 1));
  return call_checked(k, branch);
}

static df_status if_infer(df_infer *c) {
  return branches_infer(c, 2, (df_graph *[]){c->attrs[0].function, c->attrs[1].function});
}

static df_status if_kernel(df_kernel *k) {
  if (k->phase > 0) return df_kernel_receive(k);
  return take_branch(k, k->attrs[is_true(k->in[0]) ? 0 : 1].function);
}

const df_op df_op_if = {
    .name = "If",
    .label = "cond",
    .kind = DF_OP_BRANCH,
    .inputs = DF_ARGS(DF_ARG("cond", "Tcond", DF_TENSORS), DF_ARG_MIXED("input", "Tin", DF_ANY)),
    .outputs = DF_ARGS(DF_ARG_MIXED("output", "Tout", DF_ANY)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("then_branch", DF_ATTR_FUNCTION),
                      DF_ATTR_REQUIRED("else_branch", DF_ATTR_FUNCTION)),
    .storage = DF_OUTPUTS_AWAITED,
    .infer = if_infer,
    .kernel = if_kernel,
    .joint_grad = df_branch_grad,
};

static df_status case_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, 0, 0, 0));
  return branches_infer(c, c->attrs[0].functions->count, c->attrs[0].functions->items);
}

static df_status case_kernel(df_kernel *k) {
  if (k->phase > 0) return df_kernel_receive(k);
  df_infer inputs = df_kernel_inputs(k);
  DF_TRY(df_require_rank(&inputs, 0, 0, 0));
  const df_functions *branches = k->attrs[0].functions;
  int64_t index = df_tensor_int(k->in[0], 0);
  if (index < 0 || index >= branches->count) index = branches->count - 1;
  return take_branch(k, branches->items[index]);
}

const df_op df_op_case = {
    .name = "Case",
    .label = "switchCase",
    .kind = DF_OP_BRANCH,
    .inputs = DF_ARGS(DF_ARG_FIXED("branch_index", DF_INT32), DF_ARG_MIXED("input", "Tin", DF_ANY)),
    .outputs = DF_ARGS(DF_ARG_MIXED("output", "Tout", DF_ANY)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("branches", DF_ATTR_FUNCTIONS)),
    .storage = DF_OUTPUTS_AWAITED,
    .infer = case_infer,
    .kernel = case_kernel,
    .joint_grad = df_branch_grad,
};

static df_status while_infer(df_infer *c) {
  const df_graph *cond = c->attrs[0].function;
  const df_graph *body = c->attrs[1].function;
  DF_TRY(check_callable(c, cond, 0));
  DF_TRY(check_callable(c, body, 0));
  if (cond->results.count != 1 || !df_dtype_in(result_spec(cond, 0)->dtype, DF_TENSORS)) {
    return df_invalid("the condition must give one tensor");
  }
  if (body->results.count != c->input_count) {
    return df_invalid("the body takes %d values and gives %d", c->input_count, body->results.count);
  }
  for (int i = 0; i < c->input_count; i++) {
    const df_spec *invariant = param_spec(body, i);
    if (!may_fit(result_spec(body, i), invariant)) {
      return df_invalid("the body takes %s for value %d and gives %s", df_spec_text(invariant), i,
                        df_spec_text(result_spec(body, i)));
    }
    DF_TRY(df_out(c, invariant));
  }
  return DF_OK;
}

enum { STARTING, TESTING, STEPPING };

// The state waits in the outputs while the condition runs, and is moved into the body, which can so
// update it in place.
static df_status test_state(df_kernel *k) {
  const df_graph *body = k->attrs[1].function;
  DF_TRY(df_kernel_receive(k));
  for (int i = 0; i < k->output_count; i++) {
    const df_spec *spec = &k->out[i]->spec;
    if (!df_spec_fits(spec, param_spec(body, i))) return refuse_argument(body, i, spec);
    DF_TRY(df_tensors_take(&k->transfer, df_retain(k->out[i])));
  }
  k->phase = TESTING;
  return call_checked(k, k->attrs[0].function);
}

static df_status while_kernel(df_kernel *k) {
  if (k->phase == STARTING) DF_TRY(df_kernel_send(k, k->in, k->input_count));
  if (k->phase != TESTING) return test_state(k);
  bool again = is_true(k->transfer.items[0]);
  df_tensors_clear(&k->transfer);
  if (!again) return DF_OK;
  k->phase = STEPPING;
  DF_TRY(df_kernel_send(k, k->out, k->output_count));
  return df_kernel_call(k, k->attrs[1].function);
}

const df_op df_op_while = {
    .name = "While",
    .label = "whileLoop",
    .kind = DF_OP_LOOP,
    .inputs = DF_ARGS(DF_ARG_MIXED("input", "T", DF_ANY)),
    .outputs = DF_ARGS(DF_ARG_MIXED("output", "T", DF_ANY)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("cond", DF_ATTR_FUNCTION),
                      DF_ATTR_REQUIRED("body", DF_ATTR_FUNCTION)),
    .storage = DF_OUTPUTS_AWAITED,
    .infer = while_infer,
    .kernel = while_kernel,
    .joint_grad = df_loop_grad,
};
