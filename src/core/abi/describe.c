// What the core says of itself, as JSON. The build turns it into TypeScript, so that no op, dtype
// or offset is written down twice.
#include <stddef.h>

#include "abi/running.h"
#include "base/text.h"
#include "exec/run.h"
#include "trace/cache.h"
#include "value/copies.h"
#include "value/host.h"
#include "value/list.h"

// Leaves out the comma that the last item of a list was given.
static void end_list(df_text *text, const char *closer) {
  if (!text->failed && text->chars.items[text->chars.count - 1] == ',') text->chars.count--;
  df_text_print(text, "%s", closer);
}

static void write_args(df_text *text, const char *key, const df_arg *args) {
  df_text_print(text, "\"%s\":[", key);
  for (; args && args->name; args++) {
    df_text_print(text, "{\"name\":\"%s\",\"dtypes\":%u", args->name, args->dtypes);
    if (args->type) df_text_print(text, ",\"type\":\"%s\"", args->type);
    if (args->count) df_text_print(text, ",\"count\":\"%s\"", args->count);
    df_text_print(text, args->mixed ? ",\"mixed\":true}," : "},");
  }
  end_list(text, "],");
}

static void write_attrs(df_text *text, const df_attr_def *defs) {
  df_text_print(text, "\"attrs\":[");
  for (; defs && defs->name; defs++) {
    df_text_print(text, "{\"name\":\"%s\",\"kind\":\"%s\"", defs->name,
                  df_attr_kind_name(defs->kind));
    if (defs->choices) df_text_print(text, ",\"choices\":\"%s\"", defs->choices);
    if (defs->fallback != 0) df_text_print(text, ",\"fallback\":%.17g", defs->fallback);
    df_text_print(text, defs->required ? ",\"required\":true}," : "},");
  }
  end_list(text, "],");
}

static void write_op(df_text *text, int id) {
  const df_op *op = df_ops[id];
  df_text_print(text, "{\"label\":\"%s\",\"kind\":\"%s\",", df_op_label(op),
                df_op_kind_name(op->kind));
  write_args(text, "inputs", op->inputs);
  write_args(text, "outputs", op->outputs);
  write_attrs(text, op->attrs);
  bool differentiable = (op->grad && !df_stops_gradient(op)) || op->joint_grad;
  df_text_print(text, "\"effects\":%d,\"awaited\":%s,\"differentiable\":%s}", op->effects,
                op->storage == DF_OUTPUTS_AWAITED ? "true" : "false",
                differentiable ? "true" : "false");
}

static void write_names(df_text *text) {
  df_text_print(text, "\"opNames\":[");
  for (int i = 0; i < df_op_count; i++) df_text_print(text, "\"%s\",", df_ops[i]->name);
  end_list(text, "],\"opKinds\":[");
  for (df_op_kind k = DF_OP_OTHER; k < DF_OP_KIND_COUNT; k++) {
    df_text_print(text, "\"%s\",", df_op_kind_name(k));
  }
  end_list(text, "],\"dtypeNames\":[");
  for (df_dtype d = DF_NO_DTYPE; d < DF_DTYPE_COUNT; d++) {
    df_text_print(text, "\"%s\",", df_dtype_name(d));
  }
  end_list(text, "],\"statusNames\":[");
  for (df_status s = DF_OK; s <= DF_SUSPENDED; s++) {
    df_text_print(text, "\"%s\",", df_status_name(s));
  }
  end_list(text, "],\"tokenKinds\":{");
#define TOKEN(name) df_text_print(text, "\"%s\":%d,", #name, DF_TOKEN_##name);
  DF_TOKEN_KINDS(TOKEN)
  end_list(text, "},");
  df_text_print(text, "\"maxRank\":%d,", DF_MAX_RANK);
  df_text_print(text, "\"maxHostOrder\":%d,", DF_MAX_HOST_ORDER);
  df_text_print(text, "\"mostCopies\":%d,", DF_MOST_COPIES);
  df_text_print(text, "\"maxThreads\":%d,", DF_MAX_THREADS);
}

#define SIZE(type) \
  { #type "_bytes", sizeof(df_##type) }
#define FIELD(type, field) \
  { #type "_" #field, offsetof(df_##type, field) }

// A vector is a pointer and then a count.
static const struct {
  const char *name;
  size_t bytes;
} layout[] = {
    FIELD(marshal_area, spec),
    FIELD(marshal_area, attrs),
    FIELD(marshal_area, tensors),
    FIELD(marshal_area, values),
    SIZE(parcel),
    FIELD(parcel, status),
    FIELD(parcel, count),
    FIELD(parcel, words),
    SIZE(spec),
    FIELD(specs, count),
    FIELD(specs, items),
    FIELD(tensor, spec),
    FIELD(tensor, size),
    FIELD(tensor, data),
    FIELD(string, length),
    FIELD(string, bytes),
    FIELD(functions, count),
    FIELD(functions, items),
    FIELD(host, name),
    FIELD(host, key),
    FIELD(host_key, id),
    FIELD(host_key, order),
    FIELD(entry, id),
    SIZE(value),
    SIZE(output),
    SIZE(capture),
    FIELD(capture, param),
    FIELD(capture, tensor),
    FIELD(node, graph),
    FIELD(node, id),
    FIELD(node, name),
    FIELD(node, source),
    FIELD(node, device),
    FIELD(node, inputs),
    FIELD(node, control),
    FIELD(node, outputs),
    FIELD(node, captured),
    FIELD(node, attrs),
    FIELD(graph, serial),
    FIELD(graph, name),
    FIELD(graph, nodes),
    FIELD(graph, params),
    FIELD(graph, captures),
    FIELD(graph, results),
    FIELD(graph, targets),
    FIELD(node, relays),
    FIELD(list, count),
    FIELD(list, limit),
    FIELD(run, top),
    FIELD(run, depth),
    FIELD(frame, caller),
    FIELD(frame, step),
    FIELD(step, node),
    FIELD(node, origin),
    FIELD(output, arena_offset),
    FIELD(graph, arena_bytes),
    FIELD(run, compilations),
    SIZE(compilation),
    FIELD(compilation, start),
    FIELD(compilation, end),
    FIELD(compilation, function),
    FIELD(compilation, compiled),
    FIELD(compilation, code_bytes),
};

const char *DF_EXPORT(describe)(void) {
  df_text text = {0};
  df_text_print(&text, "{");
  write_names(&text);
  df_text_print(&text, "\"layout\":{");
  for (size_t i = 0; i < sizeof layout / sizeof *layout; i++) {
    df_text_print(&text, "\"%s\":%zu,", layout[i].name, layout[i].bytes);
  }
  end_list(&text, "}}");
  return df_string_bytes(df_marshal_object(df_text_finish(&text)));
}

// This is asked for at the first use of an op, so that the package does not hold it twice. The
// caller releases it: the marshal area may be in use.
df_string *DF_EXPORT(describeOp)(int id) {
  df_text text = {0};
  write_op(&text, id);
  return df_text_finish(&text);
}
