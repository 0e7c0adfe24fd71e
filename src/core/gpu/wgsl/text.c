#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "gpu/wgsl/writer.h"

enum { MOST_GROUPS_ALONG_AXIS = 65535 };

static const char *format_list(df_shader *s, const char *format, va_list args) {
  va_list again;
  va_copy(again, args);
  int length = vsnprintf(NULL, 0, format, again);
  va_end(again);
  if (!df_shader_ok(s, df_vec_reserve(&s->strings, 1))) return "";
  df_string *text = df_string_alloc((uint64_t)length);
  if (!df_shader_ok(s, text ? DF_OK : df_error_code())) return "";
  (void)vsnprintf(text->bytes, (size_t)length + 1, format, args);
  s->strings.items[s->strings.count++] = text;
  return text->bytes;
}

#define FORMAT_ARGUMENTS(text)                       \
  va_list args;                                      \
  va_start(args, format);                            \
  const char *(text) = format_list(s, format, args); \
  va_end(args)

const char *df_wgsl_format(df_shader *s, const char *format, ...) {
  FORMAT_ARGUMENTS(text);
  return text;
}

void df_wgsl(df_shader *s, const char *format, ...) {
  FORMAT_ARGUMENTS(text);
  df_text_print(&s->scope->body, "%s\n", text);
}

void df_wgsl_declare(df_shader *s, const char *format, ...) {
  FORMAT_ARGUMENTS(text);
  if (df_find_name(&s->declared, DF_NO_VALUE, 0, text)) return;
  df_add_name(s, &s->declared, (df_named){.text = text, .name = text});
  df_text_print(&s->declarations, "%s\n", text);
}

void df_wgsl_const(df_shader *s, const char *name, int32_t value) {
  df_wgsl(s, "const %s = %d;", name, value);
}

const char *df_wgsl_type(df_dtype dtype, int width) {
  static const char *const types[DF_DTYPE_COUNT][2] = {[DF_FLOAT32] = {"f32", "vec4f"},
                                                       [DF_INT32] = {"i32", "vec4i"},
                                                       [DF_UINT8] = {"u32", "vec4u"},
                                                       [DF_BOOL] = {"bool", "vec4<bool>"},
                                                       [DF_INT64] = {"vec2u", "array<vec2u, 4>"}};
  return types[dtype][width > 1];
}

const char *df_wgsl_float(df_shader *s, float x) {
  uint32_t bits;
  memcpy(&bits, &x, sizeof bits);
  uint32_t exponent = bits >> 23 & 0xff;
  // The nine digits of the largest float are above it, which a compiler may refuse.
  bool is_ordinary = (bits & 0x7fffffff) < 0x7f7fffff && (exponent != 0 || bits == 0);
  return is_ordinary ? df_wgsl_format(s, "%.9gf", (double)x)
                     : df_wgsl_format(s, "from_bits(0x%xu)", bits);
}

const char *df_wgsl_splat(df_shader *s, df_dtype dtype, const char *scalar, int width) {
  if (width == 1) return scalar;
  if (dtype != DF_INT64) return df_wgsl_format(s, "vec4(%s)", scalar);
  return df_wgsl_format(s, "array(%s, %s, %s, %s)", scalar, scalar, scalar, scalar);
}

const char *df_wgsl_coordinate(df_shader *s, const char *index, int32_t stride, int32_t size,
                               int32_t total) {
  if (size == 1) return "0u";
  if (stride > 1) index = df_wgsl_format(s, "%s / %d", index, stride);
  return stride * size < total ? df_wgsl_format(s, "%s %% %d", index, size) : index;
}

const char *df_wgsl_plus_times(df_shader *s, const char *sum, const char *term, int32_t factor) {
  if (factor == 0) return sum;
  int32_t magnitude = factor < 0 ? -factor : factor;
  if (magnitude > 1) term = df_wgsl_format(s, "%s * %d", term, magnitude);
  if (!sum && factor > 0) return term;
  return df_wgsl_format(s, "%s %c %s", sum ? sum : "0u", factor < 0 ? '-' : '+', term);
}

void df_wgsl_launch(df_shader *s, int64_t groups, int lanes) {
  s->groups = groups;
  s->lanes = lanes;
}

const char *df_find_name(const df_names *names, df_value value, int width, const char *text) {
  for (int i = 0; i < names->count; i++) {
    const df_named *known = &names->items[i];
    bool is_alike = df_same_value(known->value, value) && known->width == width;
    if (is_alike && strcmp(known->text, text) == 0) return known->name;
  }
  return NULL;
}

const char *df_add_name(df_shader *s, df_names *names, df_named named) {
  df_shader_ok(s, df_vec_push(names, named));
  return named.name;
}

const char *df_fresh_name(df_shader *s, const char *stem) {
  return df_wgsl_format(s, "%s%d", stem, ++s->last_number);
}

void df_open_function(df_shader *s, df_scope *scope) {
  *scope = (df_scope){.outer = s->scope};
  s->scope = scope;
}

void df_close_function(df_shader *s, const char *signature) {
  df_scope *scope = s->scope;
  if (scope->body.failed) df_shader_ok(s, df_error_code());
  if (signature) df_wgsl_declare(s, "%s {\n%s}", signature, df_text_chars(&scope->body));
  df_text_free(&scope->body);
  df_vec_free(&scope->names);
  s->scope = scope->outer;
}

// Indents by braces, and sets each function of several lines apart.
static void lay_out(df_text *to, const char *text) {
  int depth = 0;
  bool is_apart = true;
  while (*text) {
    int length = 0, opened = 0;
    for (; text[length] != '\n'; length++) opened += (text[length] == '{') - (text[length] == '}');
    if (depth == 0 && !is_apart && opened > 0) df_text_write(to, "\n", 1);
    df_text_print(to, "%*s%.*s\n", 2 * (depth - (*text == '}')), "", length, text);
    is_apart = depth > 0 && depth + opened == 0;
    if (is_apart && text[length + 1]) df_text_write(to, "\n", 1);
    depth += opened;
    text += length + 1;
  }
}

// More workgroups than one axis of the grid takes are folded into two.
static void close_main(df_shader *s) {
  int32_t *grid = s->dispatch->grid;
  grid[1] = df_ceil_div(s->groups, MOST_GROUPS_ALONG_AXIS);
  grid[0] = grid[1] ? df_ceil_div(s->groups, grid[1]) : 0;
  const char *body = df_wgsl_format(s, "%s", df_text_chars(&s->scope->body));
  s->scope->body.chars.count = 0;
  // A binding that nothing names is left out of the pipeline's layout.
  for (int i = 0; i < s->arrays.count; i++) df_wgsl(s, "_ = &%s;", s->arrays.items[i].name);
  if (grid[1] == 1) {
    df_wgsl(s, "let group = place.x;");
  } else {
    df_wgsl(s, "let group = place.y * %du + place.x;", grid[0]);
    df_wgsl(s, "if (group >= %uu) { return; }", (unsigned)s->groups);
  }
  df_text_write(&s->scope->body, body, strlen(body));
  df_close_function(s, df_wgsl_format(s,
                                      "@compute @workgroup_size(%d) fn main(@builtin(workgroup_id) "
                                      "place: vec3u, @builtin(local_invocation_index) lane: u32)",
                                      s->lanes));
}

df_status df_finish_shader(df_shader *s) {
  close_main(s);
  df_text functions = s->declarations, text = {0};
  s->declarations = (df_text){.failed = functions.failed};
  df_declare_buffers(s);
  df_text_print(&s->declarations, "%s", df_text_chars(&functions));
  df_link_functions(s);
  if (s->declarations.failed) df_shader_ok(s, df_error_code());
  if (s->status == DF_OK) {
    lay_out(&text, df_text_chars(&s->declarations));
    s->dispatch->wgsl = df_text_finish(&text);
    if (!s->dispatch->wgsl) s->status = df_error_code();
  }
  df_text_free(&functions);
  df_text_free(&s->declarations);
  for (int i = 0; i < s->strings.count; i++) df_release(s->strings.items[i]);
  df_vec_free(&s->strings);
  df_vec_free(&s->declared);
  df_vec_free(&s->functions);
  df_vec_free(&s->arrays);
  return s->status;
}
