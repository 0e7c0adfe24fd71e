// Fuzzes the builder, gradients, passes and the executor: a few functions of arbitrary ops,
// attributes and shapes, each of which may call those before it. A node that the builder refuses is
// left out.
#include <stdio.h>
#include <stdlib.h>

#include "base/jobs.h"
#include "compile/compile.h"
#include "exec/run.h"
#include "gpu/run/versions.h"
#include "grad/backprop.h"
#include "graph/function.h"
#include "graph/print.h"
#include "graph/verify.h"
#include "jvp/jvp.h"
#include "ops/array/common.h"
#include "passes/passes.h"
#include "passes/prune.h"
#include "targets.h"
#include "value/variable.h"
#include "vmap/vmap.h"

enum { MOST_FUNCTIONS = 3, MOST_NODES = 8, MOST_INPUTS = 24, MOST_VALUES = 64, MOST_RESUMES = 8 };

typedef struct fuzzer {
  fuzz_input *in;
  df_graph *functions[MOST_FUNCTIONS];
  int function_count;

  // Of the function that is being built.
  df_builder b;
  df_value values[MOST_VALUES];
  int value_count;
} fuzzer;

static df_value note(fuzzer *f, df_value value) {
  if (value.node && f->value_count < MOST_VALUES) f->values[f->value_count++] = value;
  return value;
}

// A value that exists already, a parameter or a constant.
static df_value value_of(fuzzer *f, const df_spec *spec) {
  int choice = fuzz_below(f->in, 8);
  for (int i = f->value_count - 1 - (choice & 1) * 2; choice < 3 && i >= 0; i--) {
    if (df_spec_of(f->values[i])->dtype == spec->dtype) return f->values[i];
  }
  if (choice < 5 || df_dtype_in(spec->dtype, DF_HANDLES)) {
    df_spec blurred = fuzz_blur(f->in, spec);
    return note(f, df_parameter(&f->b, &blurred, "x"));
  }
  df_tensor *t = df_builder_keep(&f->b, fuzz_tensor(f->in, spec));
  return t ? note(f, df_constant(&f->b, t)) : DF_NO_VALUE;
}

static df_graph *earlier_function(fuzzer *f) {
  return f->function_count > 0 ? f->functions[fuzz_below(f->in, f->function_count)] : NULL;
}

// A new reference, or NULL.
static void *boxed_attr(fuzzer *f, df_attr_kind kind) {
  fuzz_input *in = f->in;
  if (kind == DF_ATTR_STRING) return fuzz_string(in);
  if (kind == DF_ATTR_HOST) return df_host_new((df_host_key){.id = 2}, NULL, false);
  if (kind == DF_ATTR_FUNCTION) return df_retain(earlier_function(f));
  if (kind == DF_ATTR_FUNCTIONS)
    return df_functions_new(fuzz_below(in, f->function_count + 1), f->functions);
  if (kind == DF_ATTR_INTS) {
    static const int counts[] = {4, 4, 4, 0, 8, 1, 2};
    int64_t items[8];
    int count = counts[fuzz_below(in, 7)];
    // Strides and windows are 1 along the batch and the channels.
    for (int i = 0; i < count; i++) items[i] = count == 4 && i % 3 == 0 ? 1 : fuzz_integer(in);
    return df_tensor_ints(DF_INT64, count, items);
  }
  df_spec spec = fuzz_shape(in, fuzz_dtype(in, DF_TENSORS));
  if (kind == DF_ATTR_TENSOR) return fuzz_tensor(in, &spec);
  spec = fuzz_blur(in, &spec);
  return df_specs_new(1, &spec);
}

static void choose_attrs(fuzzer *f, const df_attr_def *defs, df_attr *attrs) {
  df_attrs_default(defs, attrs);
  for (int i = 0; defs && defs[i].name; i++) {
    if (!defs[i].required && fuzz_below(f->in, 2) == 0) continue;
    if (df_attr_is_boxed(defs[i].kind)) {
      attrs[i].object = boxed_attr(f, defs[i].kind);
    } else if (defs[i].kind == DF_ATTR_FLOAT) {
      attrs[i].f = (double)fuzz_integer(f->in);
    } else {
      bool dtype = defs[i].kind == DF_ATTR_DTYPE;
      attrs[i].i = dtype ? fuzz_below(f->in, DF_DTYPE_COUNT) : fuzz_integer(f->in);
    }
  }
}

// Inputs that are likely to pass: they tend to share a dtype and a shape, or to suit a callee.
static int choose_inputs(fuzzer *f, const df_op *op, df_value *inputs) {
  int count = 0;
  int length = fuzz_below(f->in, 4);
  df_spec first = fuzz_shape(f->in, fuzz_dtype(f->in, DF_TENSORS));
  for (const df_arg *arg = op->inputs; arg && arg->name; arg++) {
    const df_graph *callee = arg->mixed && length > 1 ? earlier_function(f) : NULL;
    int items = callee ? df_graph_arity(callee) : arg->count || arg->mixed ? length : 1;
    for (int i = 0; i < items && count < MOST_INPUTS; i++) {
      df_spec spec = first;
      bool alike = df_dtype_in(first.dtype, arg->dtypes) && fuzz_below(f->in, 8) < 7;
      df_dtype dtype = alike ? first.dtype : fuzz_dtype(f->in, arg->dtypes);
      if (!alike || fuzz_below(f->in, 2)) spec = fuzz_shape(f->in, dtype);
      if (count == 0 && !df_dtype_in(dtype, DF_HANDLES)) first = spec;
      if (callee) spec = *df_spec_of(df_result(df_graph_param(callee, i), 0));
      inputs[count++] = value_of(f, &spec);
    }
  }
  return count;
}

static void add_node(fuzzer *f) {
  const df_op *op = df_ops[fuzz_below(f->in, df_op_count)];
  df_attr attrs[DF_MAX_ATTRS];
  df_value inputs[MOST_INPUTS];
  choose_attrs(f, op->attrs, attrs);
  int count = choose_inputs(f, op, inputs);
  const df_node *node = df_add_node(&f->b, op, attrs, count, inputs, NULL);
  df_attrs_release(op->attrs, attrs);
  for (int i = 0; node && i < node->outputs.count; i++) note(f, df_result(node, i));
  f->b.status = DF_OK;
}

// Adds the gradients of the newest value with respect to the parameters.
static void add_gradients(fuzzer *f) {
  df_value y = f->values[f->value_count - 1];
  if (!df_dtype_in(df_spec_of(y)->dtype, DF_FLOATS)) return;
  const df_nodes *params = &f->b.graph->params;
  df_backprop bp = {.b = &f->b};
  df_nodes order = {0};
  df_builder_ok(&f->b,
                df_graph_order(f->b.graph, &(df_demand){.values = &y, .value_count = 1}, &order));
  for (int i = 0; i < params->count; i++) {
    df_value x = df_result(params->items[i], 0);
    if (df_is_differentiable(df_spec_of(x))) df_backprop_add_source(&bp, x);
  }
  df_backprop_analyse(&bp, &order);
  df_backprop_add(&bp, y, y);
  df_backprop_run(&bp, &order);
  for (int i = 0; i < params->count; i++) {
    df_value x = df_result(params->items[i], 0);
    if (df_backprop_wants(&bp, x))
      note(f, df_gradient_to_dense(&f->b, df_backprop_gradient(&bp, x), x));
  }
  df_backprop_free(&bp);
  df_vec_free(&order);
}

// The function between its own parameters and results.
static df_graph *pruned(const df_graph *function) {
  df_graph *flat = df_inline_calls(function);
  if (!flat) return NULL;
  df_values params = {0};
  bool listed = df_vec_reserve(&params, flat->params.count + 1) == DF_OK;
  for (int i = 0; listed && i < flat->params.count; i++) {
    params.items[params.count++] = df_result(flat->params.items[i], 0);
  }
  df_graph *copy =
      listed ? df_prune(flat, params.count, params.items, flat->results.count, flat->results.items)
             : NULL;
  df_vec_free(&params);
  df_release(flat);
  return copy;
}

static void compile_for_gpu(const df_graph *function, const df_tensors *feeds) {
  int32_t *variables = df_new(int32_t, feeds->count);
  if (!variables) return;
  for (int i = 0; i < feeds->count; i++)
    variables[i] = (int32_t)df_variable_serial(feeds->items[i]);
  df_map written = {0};
  df_gpu_scope scope = {{8, 1 << 27}, DF_ROLE_CALLED, true, variables, &written};
  df_release(df_compile_for_gpu(function, feeds->items, &scope));
  df_map_free(&written);
  df_free(variables);
}

// A native build has no engine and no GPU, so what is compiled is only emitted. A frozen or pruned
// copy is run.
static df_graph *optimised(fuzzer *f, df_graph *function, const df_tensors *feeds) {
  int32_t code_bytes;
  int choice = fuzz_below(f->in, 4);
  if (choice == 3) df_release(df_compile(function, feeds->items, &code_bytes));
  if (choice != 3) compile_for_gpu(function, feeds);
  df_graph *copy = choice == 2 ? df_freeze(function) : choice == 1 ? pruned(function) : NULL;
  return copy ? copy : df_retain(function);
}

// `function` on a batch of up to two.
static df_graph *vectorised(fuzzer *f, df_graph *function) {
  df_builder b = df_begin_function(NULL, "");
  df_values args = {0}, results = {0};
  df_nodes looped = {0};
  int size = fuzz_below(f->in, 3);
  b.ordered = true;
  for (int i = 0; i < function->params.count; i++) {
    df_spec spec = function->params.items[i]->outputs.items[0].spec;
    if (!df_dtype_in(spec.dtype, DF_TENSORS))
      df_builder_ok(&b, df_invalid("a handle has no batch"));
    if (spec.rank != DF_UNKNOWN) df_builder_ok(&b, df_spec_insert(&spec, 0, size));
    df_append(&b, &args, df_parameter(&b, &spec, NULL));
  }
  df_value count = df_int(&b, size);
  if (b.status == DF_OK) df_vmap(&b, function, count, false, args.items, &results, &looped);
  df_graph *made = df_end_function(&b, &results);
  df_vec_free(&args);
  df_vec_free(&results);
  df_vec_free(&looped);
  return made;
}

// `function` with a tangent for each input that can have one.
static df_graph *with_tangents(df_graph *function) {
  int arity = df_graph_arity(function);
  df_marks key = {.count = arity + function->results.count};
  key.items = df_new(uint8_t, key.count + 1);
  for (int i = 0; key.items && i < arity; i++) {
    key.items[i] = df_is_differentiable(df_spec_of(df_result(df_graph_param(function, i), 0)));
  }
  const df_pushforward *p = key.items ? df_push_forward(function, &key) : NULL;
  df_vec_free(&key);
  return p ? df_retain(p->function) : NULL;
}

// Takes a finished function, and gives it or a transformation of it.
static df_graph *transformed(fuzzer *f, df_graph *function) {
  int choice = fuzz_below(f->in, 8);
  df_graph *made = choice == 7   ? vectorised(f, function)
                   : choice == 6 ? with_tangents(function)
                                 : NULL;
  if (!made) return function;
  df_release(function);
  return made;
}

static bool add_function(fuzzer *f) {
  df_graph *function = df_graph_new(NULL);
  if (!function) return false;
  f->b = df_builder_open(function);
  f->value_count = 0;
  for (int i = fuzz_below(f->in, MOST_NODES); i >= 0; i--) add_node(f);
  if (f->value_count > 0 && fuzz_below(f->in, 4) == 3) add_gradients(f);
  int count = f->value_count;
  if (fuzz_below(f->in, 4) == 3 && count > 0) count = 1;
  bool finished = df_builder_finish(&f->b, count, f->values + f->value_count - count) == DF_OK;
  df_builder_close(&f->b);
  f->functions[f->function_count++] = finished ? transformed(f, function) : function;
  return finished;
}

static bool run(fuzzer *f, df_graph *function) {
  df_tensors feeds = {0};
  df_status status = DF_OK;
  for (int i = 0; i < df_graph_arity(function) && status == DF_OK; i++) {
    df_tensor *t = fuzz_tensor(f->in, df_spec_of(df_result(df_graph_param(function, i), 0)));
    status = t ? df_tensors_take(&feeds, t) : DF_RESOURCE_EXHAUSTED;
  }
  df_graph *ready = status == DF_OK ? optimised(f, function, &feeds) : NULL;
  df_run *run = ready ? df_run_new(ready, df_program_of_function(ready), &feeds) : NULL;
  // A host callback answers with its arguments, and an endless loop is cancelled.
  status = DF_SUSPENDED;
  for (int i = 0; run && status == DF_SUSPENDED && i < MOST_RESUMES; i++)
    status = df_run_resume(run, 64);
  for (int i = 0; status == DF_OK && i < run->results.count; i++) {
    const df_spec *inferred = df_spec_of(ready->results.items[i]);
    const df_spec *actual = &run->results.items[i]->spec;
    if (df_spec_compatible(actual, inferred)) continue;
    df_error_set(DF_INVALID_ARGUMENT, "result %d is %s, not %s", i, df_spec_text(actual),
                 df_spec_text(inferred));
    fuzz_fail("A shape was inferred wrongly");
  }
  df_release(run);
  df_release(ready);
  df_tensors_free(&feeds);
  return status == DF_OK;
}

bool fuzz_graph(fuzz_input *in) {
  df_verifying = true;
  fuzzer f = {.in = in};
  bool built = true;
  for (int i = fuzz_below(in, 2 * MOST_FUNCTIONS) / 2; i >= 0 && built; i--)
    built = add_function(&f);
  if (getenv("FUZZ_SHOW")) {
    for (int i = 0; i < f.function_count; i++) {
      df_string *text = df_graph_text(f.functions[i]);
      (void)fprintf(stderr, "%s\n", df_string_bytes(text));
      df_release(text);
    }
  }
  df_graph *last = built ? f.functions[f.function_count - 1] : NULL;
  if (last && fuzz_below(in, 8) == 7) {
    df_release(df_graph_text(last));
    df_release(df_graph_dot(last));
  }
  bool ran = last && run(&f, last);
  for (int i = 0; i < f.function_count; i++) df_release(f.functions[i]);
  // An iterator that was dropped winds itself up.
  for (int i = 0; i < MOST_RESUMES; i++) (void)df_jobs_work();
  const char *fault = df_take_verifier_fault();
  if (fault) {
    df_error_set(DF_INVALID_ARGUMENT, "%s", fault);
    fuzz_fail("A pass made a bad graph");
  }
  return ran;
}
