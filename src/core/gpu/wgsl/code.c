#include "gpu/wgsl/writer.h"

void (*df_on_unload)(const df_gpu_code *code);

static void clear_code(void *object) {
  df_gpu_code *code = object;
  if (df_on_unload) df_on_unload(code);
  for (int i = 0; i < code->dispatches.count; i++) {
    df_dispatch *dispatch = &code->dispatches.items[i];
    for (int j = 0; j < dispatch->checks.count; j++) df_release(dispatch->checks.items[j].message);
    df_vec_free(&dispatch->checks);
    df_vec_free(&dispatch->bindings);
    df_vec_free(&dispatch->nodes);
    df_release(dispatch->wgsl);
  }
  df_vec_free(&code->dispatches);
  df_vec_free(&code->temporaries);
}

static const df_class code_class = {.name = "GPU code", .clear = clear_code};

static df_status check_limits(const df_dispatch *dispatch, const df_gpu_limits *limits) {
  bool fits = dispatch->bindings.count <= limits->bindings;
  for (int i = 0; i < dispatch->bindings.count; i++) {
    fits &= dispatch->bindings.items[i].bytes <= limits->buffer_bytes;
  }
  if (fits) return DF_OK;
  return df_fail(DF_UNIMPLEMENTED, "the shader of %s binds more than the device allows",
                 dispatch->nodes.items[0]->op->name);
}

static const char *name_of(const df_dispatch *dispatch, df_cluster_kind kind) {
  bool has_main_op = kind == DF_CLUSTER_KERNEL || dispatch->nodes.count == 1;
  if (has_main_op) return dispatch->nodes.items[0]->op->name;
  return kind == DF_CLUSTER_ROWS ? "FusedRows" : "Fused";
}

static df_status add_dispatch(const df_region *region, int cluster, int pass,
                              const df_gpu_limits *limits) {
  df_gpu_code *code = region->code;
  DF_TRY(df_vec_push(&code->dispatches, (df_dispatch){.cluster = cluster}));
  df_dispatch *dispatch = &code->dispatches.items[code->dispatches.count - 1];
  df_shader s = {
      .region = region, .cluster = &region->clusters.items[cluster], .dispatch = dispatch};
  df_scope main;
  df_open_function(&s, &main);
  df_write_cluster(&s, pass);
  DF_TRY(df_finish_shader(&s));
  dispatch->name = name_of(dispatch, s.cluster->kind);
  dispatch->status_offset = code->status_bytes;
  if (dispatch->checks.count > 0) code->status_bytes += DF_STATUS_BYTES;
  return check_limits(dispatch, limits);
}

// Memory planning. Values whose lifetimes do not overlap share a temporary. Unlike parts of one
// arena, whole buffers can be bound for reading alone, and lift no sum against a limit of size.
typedef struct allocator {
  df_gpu_code *code;
  df_map buffers;          // a key -> one more than its buffer
  df_map last_uses;        // a key -> one more than the last dispatch that binds it
  DF_VEC(int) free_after;  // by temporary: the same for what it holds
} allocator;

// The smallest that is free and large enough, or else the largest that is free; -1 if none is.
static int best_temporary(const allocator *a, int now, int32_t bytes) {
  const int32_t *sizes = a->code->temporaries.items;
  int best = -1;
  for (int i = 0; i < a->free_after.count; i++) {
    if (a->free_after.items[i] > now) continue;
    bool is_better =
        best < 0 || (sizes[best] < bytes ? sizes[i] > sizes[best]
                                         : sizes[i] >= bytes && sizes[i] < sizes[best]);
    if (is_better) best = i;
  }
  return best;
}

static df_status place(allocator *a, df_binding *binding, int now) {
  binding->buffer = (int)df_map_get_number(&a->buffers, binding->key) - 1;
  if (binding->buffer >= 0) return DF_OK;
  int32_t bytes = (int32_t)binding->bytes;
  int at = best_temporary(a, now, bytes);
  if (at < 0) {
    at = a->free_after.count;
    DF_TRY(df_vec_push(&a->code->temporaries, 0));
    DF_TRY(df_vec_push(&a->free_after, 0));
  }
  if (a->code->temporaries.items[at] < bytes) a->code->temporaries.items[at] = bytes;
  a->free_after.items[at] = (int)df_map_get_number(&a->last_uses, binding->key);
  binding->buffer = a->code->port_count + at;
  return df_map_put_number(&a->buffers, binding->key, (uintptr_t)binding->buffer + 1);
}

static df_status number_port(allocator *a, uint64_t key) {
  return df_map_put_number(&a->buffers, key, (uintptr_t)++a->code->port_count);
}

static df_status assign_buffers(allocator *a, const df_region *region) {
  for (int i = 0; i < region->inputs.count; i++) {
    DF_TRY(number_port(a, df_value_key(region->inputs.items[i])));
  }
  for (int i = 0; i < region->outputs.count; i++) {
    DF_TRY(number_port(a, df_value_key(region->outputs.items[i].value)));
  }
  if (a->code->status_bytes > 0) DF_TRY(number_port(a, DF_STATUS_KEY));
  const df_dispatch *dispatches = a->code->dispatches.items;
  for (int i = 0; i < a->code->dispatches.count; i++) {
    for (int j = 0; j < dispatches[i].bindings.count; j++) {
      DF_TRY(
          df_map_put_number(&a->last_uses, dispatches[i].bindings.items[j].key, (uintptr_t)i + 1));
    }
  }
  for (int i = 0; i < a->code->dispatches.count; i++) {
    for (int j = 0; j < dispatches[i].bindings.count; j++) {
      DF_TRY(place(a, &dispatches[i].bindings.items[j], i));
    }
  }
  return DF_OK;
}

static df_status emit_region(df_region *region, const df_gpu_limits *limits) {
  df_gpu_code *code = region->code = df_object_new(df_gpu_code, &code_class);
  if (!code) return df_error_code();
  for (int i = 0; i < region->clusters.count; i++) {
    const df_cluster *cluster = &region->clusters.items[i];
    const df_node *first = cluster->members.items[0].node;
    const df_gpu_op *op = df_gpu_op_of(first);
    int passes = cluster->kind == DF_CLUSTER_KERNEL && op->passes ? op->passes(first) : 1;
    for (int pass = 0; pass < passes; pass++) DF_TRY(add_dispatch(region, i, pass, limits));
  }
  allocator a = {.code = code};
  df_status status = assign_buffers(&a, region);
  df_map_free(&a.buffers);
  df_map_free(&a.last_uses);
  df_vec_free(&a.free_after);
  return status;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the passes were
df_status df_emit_wgsl(df_graph *function, const df_gpu_limits *limits) {
  for (int i = 0; i < function->targets.count; i++) {
    df_node *step = function->targets.items[i];
    df_region *region = df_region_of(step);
    if (region) DF_TRY(emit_region(region, limits));
    df_graph *body;
    for (int at = 0; (body = df_node_function(step, at)) && body->specialised; at++) {
      DF_TRY(df_emit_wgsl(body, limits));
    }
  }
  return DF_OK;
}
