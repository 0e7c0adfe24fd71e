// The gradient of If and Case is another such node, on the same predicate. Each branch gives its
// own intermediate values as further outputs, and dummies for those of the other branches.
#include "grad/derivative.h"
#include "graph/control.h"
#include "graph/copy.h"
#include "graph/function.h"
#include "ops/control/accumulate.h"
#include "ops/control/grads.h"
#include "ops/list/grads.h"
#include "ops/named.h"

typedef struct branch {
  df_graph *function;
  const df_derivative *d;
  int first_extra;  // the node's output for its first intermediate value
} branch;

typedef struct choice {
  df_builder *b;
  df_node *node;
  int input_count;  // without the predicate
  int output_count;
  DF_VEC(branch) branches;
  df_graphs made;
  df_values totals;  // the gradients that inputs have so far, which the branches add to
  bool recomputes;
} choice;

static const df_values *results_of(const branch *each) {
  return &df_forward_of(each->d, each->function)->results;
}

static void derive_all(choice *f, const df_marks *key) {
  int first_extra = f->output_count;
  for (int i = 0; i < f->branches.count; i++) {
    branch *each = &f->branches.items[i];
    each->d = df_derive(f->b, each->function, key, f->recomputes);
    if (!each->d) return;
    each->first_extra = first_extra;
    first_extra += results_of(each)->count - f->output_count;
  }
}

// All branches must give the same terms: IndexedSlices for an input that has only those in each
// branch, and otherwise a dense gradient.
static void agree_on_terms(const choice *f, df_marks *key) {
  for (int i = 0; i < f->branches.count; i++) {
    const df_derivative *d = f->branches.items[i].d;
    for (int t = 0; t < d->terms.count; t++) {
      df_gradient_term term = d->terms.items[t];
      uint8_t *want = &key->items[term.input];
      bool list = df_spec_of(df_input(f->node, term.input + 1))->dtype == DF_VARIANT;
      *want = term.is_indexed && !list && *want != DF_WANT_DENSE ? DF_WANT_SLICES : DF_WANT_DENSE;
    }
  }
}

static void take_totals(df_backprop *bp, choice *f, df_marks *key) {
  for (int i = 0; i < f->input_count && f->b->status == DF_OK; i++) {
    if (key->items[i] != DF_WANT_DENSE && key->items[i] != DF_WANT_SLICES) continue;
    df_value total = df_take_total(bp, df_input(f->node, i + 1));
    if (!total.node) continue;
    key->items[i] = DF_WANT_TOTAL;
    df_append(f->b, &f->totals, total);
  }
}

// The smallest value that fits `spec`, so that the output keeps its static shape.
static df_value dummy(df_builder *b, const df_spec *spec) {
  if (spec->dtype == DF_VARIANT) {
    df_spec item = df_spec_content(spec);
    if (!item.dtype) item.dtype = DF_FLOAT32;
    return df_empty_list(b, &item);
  }
  df_spec least = *spec;
  if (least.rank == DF_UNKNOWN) least.rank = 0;
  for (int i = 0; i < least.rank; i++) {
    if (least.dims[i] == DF_UNKNOWN) least.dims[i] = 0;
  }
  df_value zero =
      df_constant(b, df_builder_keep(b, df_tensor_zeros(&(df_spec){.dtype = spec->dtype})));
  return least.rank == 0 ? zero : df_apply(b, "Fill", df_static_shape(b, &least), zero);
}

static df_graph *forward_branch(const choice *f, const branch *taken) {
  df_builder b = df_begin_function(taken->function->name, "_forward");
  df_values params = {0};
  df_values own = {0};
  df_values results = {0};
  df_parameters_like(&b, taken->function, &params);
  df_inline(&b, df_forward_of(taken->d, taken->function), params.items, NULL, &own);
  for (int i = 0; i < f->output_count && b.status == DF_OK; i++) {
    df_append(&b, &results, own.items[i]);
  }
  for (const branch *each = f->branches.items; each < f->branches.items + f->branches.count;
       each++) {
    const df_values *extras = results_of(each);
    for (int i = f->output_count; i < extras->count && b.status == DF_OK; i++) {
      df_append(&b, &results,
                each == taken ? own.items[i] : dummy(&b, df_spec_of(extras->items[i])));
    }
  }
  df_graph *function = df_end_function(&b, &results);
  df_vec_free(&params);
  df_vec_free(&own);
  df_vec_free(&results);
  return function;
}

static df_value saved_value(const choice *f, const branch *taken, int slot) {
  if (slot < f->input_count) return df_input(f->node, slot + 1);
  int result = slot - f->input_count;
  int extra = result - f->output_count;
  return df_result(f->node, extra < 0 ? result : taken->first_extra + extra);
}

// It has no parameters, and captures what it needs.
static df_graph *backward_branch(const choice *f, const branch *taken, const df_value *upstream) {
  df_builder b = df_begin_function(taken->function->name, "_backward");
  df_values args = {0};
  df_values results = {0};
  for (int i = 0; i < taken->d->saved.count; i++) {
    df_append(&b, &args, df_capture_value(&b, saved_value(f, taken, taken->d->saved.items[i])));
  }
  for (int i = 0; i < f->output_count; i++) {
    if (upstream[i].node) df_append(&b, &args, df_capture_value(&b, upstream[i]));
  }
  for (int i = 0; i < f->totals.count; i++) {
    df_append(&b, &args, df_capture_value(&b, f->totals.items[i]));
  }
  df_inline(&b, taken->d->backward, args.items, NULL, &results);
  for (int t = 0, at = 0; at < results.count && b.status == DF_OK; t++, at++) {
    if (taken->d->terms.items[t].is_indexed) {
      at++;
    } else if (f->totals.count > 0) {
      results.items[at] = df_accumulate(&b, DF_NO_VALUE, results.items[at]);
    }
  }
  df_graph *function = df_end_function(&b, &results);
  df_vec_free(&args);
  df_vec_free(&results);
  return function;
}

static void add_made(choice *f, df_graph *function) {
  if (df_builder_keep(f->b, function)) df_builder_ok(f->b, df_vec_push(&f->made, function));
}

static void expose_intermediates(choice *f) {
  bool any = false;
  for (int i = 0; i < f->branches.count; i++) any = any || f->branches.items[i].d->forward;
  if (!any) return;
  for (int i = 0; i < f->branches.count && f->b->status == DF_OK; i++) {
    add_made(f, forward_branch(f, &f->branches.items[i]));
  }
  if (f->b->status != DF_OK) return;
  df_attr attrs[2] = {0};
  if (df_node_is(f->node, &df_op_if)) {
    for (int i = 0; i < 2; i++) attrs[i].function = f->made.items[i];
  } else {
    attrs[0].functions = df_builder_keep(f->b, df_functions_new(f->made.count, f->made.items));
  }
  if (f->b->status == DF_OK) f->b->status = df_extend_node(f->node, attrs, NULL);
  f->made.count = 0;
}

static df_node *add_backward(choice *f, const df_value *upstream) {
  for (int i = 0; i < f->branches.count && f->b->status == DF_OK; i++) {
    add_made(f, backward_branch(f, &f->branches.items[i], upstream));
  }
  if (f->b->status != DF_OK || f->made.count == 0) return NULL;
  df_value selector = df_input(f->node, 0);
  return df_node_is(f->node, &df_op_if)
             ? df_if(f->b, selector, f->made.items[0], f->made.items[1], 0, NULL)
             : df_case(f->b, selector, f->made.count, f->made.items, 0, NULL);
}

void df_branch_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  choice f = {.b = b,
              .node = node,
              .input_count = node->inputs.count - 1,
              .output_count = node->outputs.count,
              .recomputes = df_recomputes_inside(bp, node)};
  df_graph *function;
  for (int i = 0; (function = df_node_function(node, i)); i++) {
    df_builder_keep(b, df_retain(function));
    df_builder_ok(b, df_vec_push(&f.branches, (branch){.function = function}));
  }
  df_marks key = {0};
  df_derivative_key(bp, node, 1, upstream, &key);
  derive_all(&f, &key);
  if (b->status == DF_OK) agree_on_terms(&f, &key);
  take_totals(bp, &f, &key);
  derive_all(&f, &key);
  if (b->status == DF_OK) expose_intermediates(&f);
  df_node *backward = add_backward(&f, upstream);
  if (backward && f.branches.count > 0) {
    const df_derivative *d = f.branches.items[0].d;
    df_add_terms(bp, node, 1, d->terms.count, d->terms.items, backward);
  }
  df_vec_free(&key);
  df_vec_free(&f.branches);
  df_vec_free(&f.made);
  df_vec_free(&f.totals);
}
