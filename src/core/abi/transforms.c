// Exports for vmap, jvp and recomputeGrad.
#include "abi/abi.h"
#include "jvp/jvp.h"
#include "vmap/vmap.h"

// The marshalled values are the size of the batch, and then the arguments. They are replaced by the
// results, which are followed by an output of index -1 for each node that has made a loop
// necessary.
df_status DF_EXPORT(vmap)(df_builder *b, df_graph *function, bool shares_effects) {
  df_values *values = &df_marshalled.values;
  df_values results = {0};
  df_nodes looped = {0};
  df_vmap(b, function, values->items[0], shares_effects, values->items + 1, &results, &looped);
  values->count = 0;
  for (int i = 0; i < results.count; i++) df_append(b, values, results.items[i]);
  for (int i = 0; i < looped.count; i++) df_append(b, values, (df_value){looped.items[i], -1});
  df_vec_free(&results);
  df_vec_free(&looped);
  return b->status;
}

// `key` is as jvp.h says. The result is borrowed from `function`.
const df_pushforward *DF_EXPORT(pushForward)(df_graph *function, df_string *key) {
  df_marks marks = {.items = (uint8_t *)df_string_bytes(key), .count = (int)df_string_length(key)};
  return df_push_forward(function, &marks);
}

df_graph *DF_EXPORT(pushforwardFunction)(const df_pushforward *p) { return p->function; }

bool DF_EXPORT(hasTangent)(const df_pushforward *p, int result) {
  return p->results.items[result].value.node != NULL;
}

df_string *DF_EXPORT(tangentRefusal)(const df_pushforward *p, int result) {
  return p->results.items[result].refusal;
}

bool DF_EXPORT(isOverwritten)(const df_pushforward *p, int input) {
  return p->overwritten.items[input];
}

void DF_EXPORT(markRecomputed)(df_graph *function) { function->recomputes = true; }
