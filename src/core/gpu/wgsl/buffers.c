// The bindings of a shader. Each is a whole buffer, so no buffer is bound twice. The type of an
// input's array is settled last: it is of vectors if any reader takes four elements.
#include "gpu/wgsl/writer.h"

// NULL after an error.
static df_array *bind(df_shader *s, df_binding binding, const char *stem) {
  df_dispatch *dispatch = s->dispatch;
  for (int i = 0; i < s->arrays.count; i++) {
    if (dispatch->bindings.items[i].key == binding.key) return &s->arrays.items[i];
  }
  df_array array = {.name = df_wgsl_format(s, "%s%d", stem, s->arrays.count)};
  if (!df_shader_ok(s, df_vec_push(&dispatch->bindings, binding))) return NULL;
  if (!df_shader_ok(s, df_vec_push(&s->arrays, array))) return NULL;
  return &s->arrays.items[s->arrays.count - 1];
}

static df_binding binding_of(df_value value, bool is_written) {
  return (df_binding){df_value_key(value), df_buffer_bytes(df_spec_of(value)), value,
                      .is_written = is_written};
}

static const char *bind_written(df_shader *s, df_binding binding, const char *stem,
                                const char *type) {
  df_array *array = bind(s, binding, stem);
  if (array) array->type = type;
  return array ? array->name : "";
}

static df_array *bind_input(df_shader *s, df_value value) {
  df_array *array = bind(s, binding_of(value, false), "input");
  if (array) array->dtype = df_spec_of(value)->dtype;
  return array;
}

const char *df_buffer_reader(df_shader *s, df_value value, int width) {
  df_array *array = bind_input(s, value);
  if (!array) return "";
  array->widths |= width;
  return df_wgsl_format(s, "%s_%d", array->name, width);
}

const char *df_wgsl_word_reader(df_shader *s, df_value input, int width) {
  df_array *array = bind_input(s, input);
  if (!array) return "";
  array->is_words |= width > 1;
  return df_wgsl_format(s, "%s_%s", array->name, width > 1 ? "words" : "word");
}

const char *df_wgsl_output(df_shader *s, df_value output, const char *type) {
  return bind_written(s, binding_of(output, true), "output", type);
}

const char *df_wgsl_scratch(df_shader *s, int index, const char *type, int64_t bytes) {
  // No value has an output of such an index.
  df_value key = {s->cluster->members.items[0].node, DF_MAX_OUTPUTS - 1 - index};
  df_binding binding = {df_value_key(key), 32 * (int64_t)df_ceil_div(bytes, 32),
                        .is_written = true};
  return bind_written(s, binding, "scratch", type);
}

void df_store(df_shader *s, df_value value, int width, const char *expression) {
  df_dtype dtype = df_spec_of(value)->dtype;
  const char *type = df_stored_type(dtype, width);
  if (dtype == DF_BOOL) expression = df_wgsl_format(s, "%s(%s)", type, expression);
  df_wgsl(s, "%s[%s] = %s;", df_wgsl_output(s, value, type), width > 1 ? "i / 4" : "i", expression);
}

// It fills a df_failure.
static const char *failure_function(df_shader *s, const df_node *node, df_status code,
                                    const char *message) {
  df_value key = df_result(node, -1);
  const char *name = df_find_name(&s->functions, key, 0, message);
  if (name) return name;
  df_dispatch *dispatch = s->dispatch;
  int count = dispatch->checks.count, at = count * (int)sizeof(df_failure) / 4;
  if (4 * at == DF_STATUS_BYTES) {
    df_shader_ok(s, df_fail(DF_UNIMPLEMENTED, "a shader makes too many checks"));
  }
  df_check check = {node, df_string_from(message), code};
  if (!df_shader_ok(s, check.message ? df_vec_push(&dispatch->checks, check) : df_error_code())) {
    if (dispatch->checks.count == count) df_release(check.message);
    return "";
  }
  df_binding binding = {DF_STATUS_KEY, DF_STATUS_BYTES, .is_written = true};
  const char *status = bind_written(s, binding, "status", "atomic<u32>");
  name = df_fresh_name(s, "fail");
  df_wgsl_declare(s,
                  "fn %s(culprit: vec2u, detail: i32) {\n"
                  "if (atomicExchange(&%s[%d], 1u) != 0) { return; }\n"
                  "atomicStore(&%s[%d], u32(detail));\n"
                  "atomicStore(&%s[%d], culprit[0]);\n"
                  "atomicStore(&%s[%d], culprit[1]);\n"
                  "}",
                  name, status, at, status, at + 1, status, at + 2, status, at + 3);
  return df_add_name(s, &s->functions, (df_named){key, 0, message, name});
}

const char *df_wgsl_fail(df_shader *s, const df_node *node, df_status code, const char *message,
                         const char *culprit, const char *detail) {
  return df_wgsl_format(s, "%s(%s, %s);", failure_function(s, node, code, message), culprit,
                        detail ? detail : "0");
}

static void declare_byte_readers(df_shader *s, const df_array *array) {
  const char *name = array->name;
  df_wgsl_declare(s, "fn %s_word(i: u32) -> u32 { return %s%s; }", name, name,
                  array->is_words ? "[i / 4][i % 4]" : "[i]");
  if (array->is_words)
    df_wgsl_declare(s, "fn %s_words(i: u32) -> vec4u { return %s[i / 4]; }", name, name);
  if (array->widths & 1) {
    df_wgsl_declare(s, "fn %s_1(i: u32) -> u32 { return (%s_word(i / 4) >> (i %% 4 * 8)) & 255; }",
                    name, name);
  }
  if (array->widths & 4) {
    df_wgsl_declare(
        s,
        "fn %s_4(i: u32) -> vec4u { return (vec4(%s_word(i / 4)) >> vec4u(0, 8, 16, 24)) "
        "& vec4u(255); }",
        name, name);
  }
}

static void declare_readers(df_shader *s, const df_array *array) {
  for (int width = 1; width <= 4; width *= 4) {
    if (!(array->widths & width)) continue;
    const char *at = width > 1 ? "[i / 4]" : array->widths & 4 ? "[i / 4][i % 4]" : "[i]";
    const char *type = df_wgsl_type(array->dtype, width);
    const char *element = df_wgsl_format(s, "%s%s", array->name, at);
    if (array->dtype == DF_BOOL) element = df_wgsl_format(s, "%s(%s)", type, element);
    df_wgsl_declare(s, "fn %s_%d(i: u32) -> %s { return %s; }", array->name, width, type, element);
  }
}

void df_declare_buffers(df_shader *s) {
  const df_array *arrays = s->arrays.items;
  for (int i = 0; i < s->arrays.count; i++) {
    bool is_wide = arrays[i].dtype == DF_UINT8 ? arrays[i].is_words : arrays[i].widths & 4;
    df_wgsl_declare(
        s, "@group(0) @binding(%d) var<storage, %s> %s: array<%s>;", i,
        arrays[i].type ? "read_write" : "read", arrays[i].name,
        arrays[i].type ? arrays[i].type : df_stored_type(arrays[i].dtype, is_wide ? 4 : 1));
  }
  for (int i = 0; i < s->arrays.count; i++) {
    if (arrays[i].type) continue;
    (arrays[i].dtype == DF_UINT8 ? declare_byte_readers : declare_readers)(s, &arrays[i]);
  }
}
