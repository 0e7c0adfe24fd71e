// The gradient of a call is a call of the backward function.
#include "ops/control/call_grad.h"

#include "graph/function.h"
#include "ops/control/grads.h"

static void clear_taped_call(void *object) {
  df_taped_call *call = object;
  df_vec_free(&call->key);
  df_release(call->d);
}

static const df_class taped_call_class = {.name = "call on a tape", .clear = clear_taped_call};

// A new reference, or NULL.
static const df_derivative *try_key(df_graph *function, const df_marks *key) {
  df_builder b = {0};
  const df_derivative *d = df_retain(df_derive(&b, function, key, false));
  df_builder_close(&b);
  return d;
}

// A result that has no gradient is left out: that is an error only if one is asked for.
static void *make_taped_call(df_graph *function, const df_marks *wants) {
  df_taped_call *call = df_object_new(df_taped_call, &taped_call_class);
  int count = function->results.count;
  if (!call || df_vec_reserve(&call->key, wants->count + count + 1) != DF_OK) {
    df_release(call);
    return NULL;
  }
  df_marks *key = &call->key;
  for (int i = 0; i < wants->count; i++) key->items[key->count++] = wants->items[i];
  uint8_t *results = key->items + key->count;
  key->count += count;
  for (int i = 0; i < count; i++) {
    results[i] = df_is_differentiable(df_spec_of(function->results.items[i]));
  }
  call->d = try_key(function, key);
  if (call->d) return call;
  for (int i = 0; i < count; i++) results[i] = false;
  for (int i = 0; i < count && df_error_code() != DF_RESOURCE_EXHAUSTED; i++) {
    if (!df_is_differentiable(df_spec_of(function->results.items[i]))) continue;
    results[i] = true;
    const df_derivative *d = try_key(function, key);
    results[i] = d != NULL;
    df_release(d ? call->d : NULL);
    if (d) call->d = d;
  }
  if (df_error_code() != DF_RESOURCE_EXHAUSTED) return call;
  df_release(call);
  return NULL;
}

const df_taped_call *df_tape_call(df_graph *function, const df_marks *wants) {
  return df_memoize(function, make_taped_call, wants);
}

// Whether the derivative that `call` ran for gives all that `key` asks.
static bool covers(const df_taped_call *call, const df_marks *key) {
  for (int i = 0; i < key->count; i++) {
    if (key->items[i] && (i >= call->key.count || !call->key.items[i])) return false;
  }
  return call->d != NULL;
}

static bool is_exact(const df_taped_call *call, const df_marks *key, int input_count) {
  for (int i = input_count; i < call->key.count; i++) {
    if (call->key.items[i] && !key->items[i]) return false;
  }
  return covers(call, key);
}

// The derivative for a call that has run, which needs no more than it gave. Zeros for the results
// that have no gradient are the last resort, since zero times infinity is not zero. Leaves in `key`
// what the derivative is for.
static const df_derivative *derive_taped(df_builder *b, const df_node *node,
                                         const df_taped_call *call, df_marks *key) {
  if (!is_exact(call, key, node->inputs.count)) {
    df_graph *function = df_node_function(node, 0);
    const df_derivative *d = df_derive(b, function, key, false);
    if (!d || !d->forward) return d;
    if (!covers(call, key)) {
      b->status = df_fail(DF_UNIMPLEMENTED, "%s has this gradient only if grad is called inside fn",
                          df_string_bytes(function->name));
      return NULL;
    }
  }
  for (int i = 0; i < call->key.count; i++) key->items[i] = call->key.items[i];
  return call->d;
}

static const df_derivative *derive_call(df_backprop *bp, df_node *node, df_marks *key) {
  df_builder *b = bp->b;
  const df_taped_call *taped = df_map_get(&bp->taped, df_pointer_key(node));
  if (taped) return b->status == DF_OK ? derive_taped(b, node, taped, key) : NULL;
  const df_derivative *d =
      df_derive(b, df_node_function(node, 0), key, df_recomputes_inside(bp, node));
  if (d && d->forward) b->status = df_extend_node(node, &(df_attr){.function = d->forward}, NULL);
  return b->status == DF_OK ? d : NULL;
}

void df_call_grad(df_backprop *bp, df_node *node, const df_value *upstream) {
  df_builder *b = bp->b;
  int input_count = node->inputs.count;
  df_marks key = {0};
  df_values args = {0};
  df_derivative_key(bp, node, 0, upstream, &key);
  const df_derivative *d = derive_call(bp, node, &key);
  if (d) {
    for (int i = 0; i < d->saved.count; i++) {
      int at = d->saved.items[i];
      df_append(b, &args,
                at < input_count ? df_input(node, at) : df_result(node, at - input_count));
    }
    for (int i = 0; i < key.count - input_count; i++) {
      if (!key.items[input_count + i]) continue;
      df_gradient given = {.dense = upstream[i]};
      df_append(b, &args, df_gradient_to_dense(b, &given, df_result(node, i)));
    }
    df_node *backward = df_call(b, d->backward, args.count, args.items);
    df_add_terms(bp, node, 0, d->terms.count, d->terms.items, backward);
  }
  df_vec_free(&key);
  df_vec_free(&args);
}
