#include "gpu/abi/describe.h"

#include <string.h>

static const char *comma(int index) { return index > 0 ? "," : ""; }
static int address(const void *pointer) { return (int)(uintptr_t)pointer; }

static void write_string(df_text *json, const char *key, const char *text) {
  df_text_print(json, "\"%s\":", key);
  df_text_quote(json, text, strlen(text));
  df_text_print(json, ",");
}

static void write_origins(df_text *json, df_node *const *nodes, int count) {
  df_text_print(json, "\"origins\":[");
  for (int i = 0; i < count; i++) df_text_print(json, "%s%d", comma(i), address(nodes[i]->origin));
  df_text_print(json, "],");
}

// A value as the nodes of a region know it, whichever step gives it.
static void write_value(df_text *json, int index, df_value value) {
  const df_region *region = df_region_of(value.node);
  if (region) value = region->outputs.items[value.index].value;
  df_text_print(json, "%s[%d,%d]", comma(index), address(value.node), value.index);
}

static void write_values(df_text *json, const char *key, const df_values *values) {
  df_text_print(json, "\"%s\":[", key);
  for (int i = 0; i < values->count; i++) write_value(json, i, values->items[i]);
  df_text_print(json, "],");
}

static void write_binding(df_text *json, const df_binding *binding, int32_t offset) {
  df_text_print(json, "{\"buffer\":%d,\"offset\":%d,\"size\":%d", binding->buffer, offset,
                (int)binding->bytes);
  if (binding->value.node) {
    df_text_print(json, ",\"%s\":", binding->is_written ? "writes" : "reads");
    write_value(json, 0, binding->value);
  }
  df_text_print(json, "}");
}

static void write_dispatch(df_text *json, const df_dispatch *dispatch) {
  df_text_print(json, "{");
  write_string(json, "op", dispatch->name);
  write_string(json, "wgsl", dispatch->wgsl->bytes);
  write_origins(json, dispatch->nodes.items, dispatch->nodes.count);
  df_text_print(json, "\"grid\":[%d,%d],\"bindings\":[", dispatch->grid[0], dispatch->grid[1]);
  for (int i = 0; i < dispatch->bindings.count; i++) {
    const df_binding *binding = &dispatch->bindings.items[i];
    df_text_print(json, "%s", comma(i));
    write_binding(json, binding, binding->key == DF_STATUS_KEY ? dispatch->status_offset : 0);
  }
  df_text_print(json, "]}");
}

void df_describe_code(df_text *json, const df_gpu_code *code) {
  df_text_print(json, "{\"ports\":%d,\"temporaries\":[", code->port_count);
  for (int i = 0; i < code->temporaries.count; i++) {
    df_text_print(json, "%s%d", comma(i), code->temporaries.items[i]);
  }
  df_text_print(json, "],\"dispatches\":[");
  for (int i = 0; i < code->dispatches.count; i++) {
    df_text_print(json, "%s", comma(i));
    write_dispatch(json, &code->dispatches.items[i]);
  }
  df_text_print(json, "]}");
}

// NOLINTBEGIN(misc-no-recursion): no deeper than the passes were

static void write_node(df_text *json, df_node *node) {
  df_text_print(json, "{");
  write_string(json, "op", node->op->name);
  if (df_reason_for(node)) write_string(json, "reason", df_reason_for(node));
  write_origins(json, &node, 1);
  write_values(json, "inputs", &node->inputs);
  df_text_print(json, "\"outputs\":[");
  for (int i = 0; i < node->outputs.count; i++) write_value(json, i, df_result(node, i));
  df_text_print(json, "],\"bodies\":[");
  const df_graph *body;
  for (int at = 0; (body = df_node_function(node, at)) && body->specialised; at++) {
    df_text_print(json, "%s", comma(at));
    df_describe_plan(json, body);
  }
  df_text_print(json, "]}");
}

void df_describe_plan(df_text *json, const df_graph *function) {
  df_text_print(json, "{");
  write_values(json, "results", &function->results);
  df_text_print(json, "\"parameters\":[");
  for (int i = 0; i < function->params.count; i++)
    write_value(json, i, df_result(function->params.items[i], 0));
  df_text_print(json, "],\"steps\":[");
  for (int i = 0, count = 0; i < function->targets.count; i++) {
    df_node *step = function->targets.items[i];
    if (step->op == &df_gpu_fetch) continue;
    df_text_print(json, "%s", comma(count++));
    if (df_region_of(step)) {
      df_describe_code(json, df_region_of(step)->code);
    } else {
      write_node(json, step);
    }
  }
  df_text_print(json, "]}");
}

// NOLINTEND(misc-no-recursion)
