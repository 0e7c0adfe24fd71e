#include "gpu/wgsl/formulas.h"

#include <string.h>

#include "gpu/wgsl/writer.h"
#include "ops/elementwise/formula.h"

enum { CAST_WRAP = 2 };  // the attribute `_wrap`

// An op on one choice of dtypes.
typedef struct signature {
  const char *op;
  int count;
  df_dtype operands[DF_MAX_OPERANDS];
  df_dtype chooser;  // that of the last input
  df_dtype result;
} signature;

static const char *text_of(const signature *f) {
  for (const df_wgsl_formula *entry = df_wgsl_formulas; entry->name; entry++) {
    bool fits =
        df_dtype_in(f->chooser, entry->dtypes) && (!entry->result || entry->result == f->result);
    if (fits && strcmp(entry->name, f->op) == 0) return entry->text;
  }
  return NULL;
}

static signature signature_of(const df_node *node) {
  signature f = {node->op->name, node->inputs.count, .result = node->outputs.items[0].spec.dtype};
  for (int i = 0; i < f.count; i++)
    f.chooser = f.operands[i] = df_spec_of(df_input(node, i))->dtype;
  if (node->op->elementwise->attr_is_operand) f.operands[f.count++] = DF_FLOAT32;
  if (df_is_named(node, "Cast") && node->attrs[CAST_WRAP].i) {
    signature wrapping = f;
    wrapping.op = "WrappingCast";
    if (text_of(&wrapping)) return wrapping;
  }
  return f;
}

bool df_op_has_wgsl(const df_op *op) {
  for (const df_wgsl_formula *entry = df_wgsl_formulas; entry->name; entry++) {
    if (strcmp(entry->name, op->name) == 0) return true;
  }
  return false;
}

bool df_has_wgsl(const df_node *node) {
  if (node->inputs.count > DF_MAX_OPERANDS) return false;
  for (int i = 0; i < node->inputs.count; i++) {
    // Equal can be told to take operands that do not broadcast.
    if (df_spec_of(df_input(node, i))->rank > node->outputs.items[0].spec.rank) return false;
  }
  signature f = signature_of(node);
  return text_of(&f);
}

static bool is_in_name(char c) {
  return c == '_' || (c >= '0' && c <= '9') || ((c | 32) >= 'a' && (c | 32) <= 'z');
}

static bool has_word(const char *text, const char *word) {
  size_t length = strlen(word);
  for (const char *at = text; *at; at++) {
    if (*at != *word || (at > text && is_in_name(at[-1]))) continue;
    if (strncmp(at, word, length) == 0 && !is_in_name(at[length])) return true;
  }
  return false;
}

// The operands joined by commas: as parameters if `width` is not 0, else with `suffix`.
static const char *operand_list(df_shader *s, const signature *f, int width, const char *suffix) {
  const char *list = "";
  for (int i = 0; i < f->count; i++) {
    const char *rest =
        width ? df_wgsl_format(s, ": %s", df_wgsl_type(f->operands[i], width)) : suffix;
    list = df_wgsl_format(s, "%s%s%c%s", list, i > 0 ? ", " : "", "xyz"[i], rest);
  }
  return list;
}

// Lanes of a GPU are scalar, so the form for four elements only applies the other to each.
static const char *declare_four(df_shader *s, const signature *f, const char *scalar) {
  const char *type = df_wgsl_type(f->result, 4), *calls[4];
  for (int i = 0; i < 4; i++) {
    const char *operands = operand_list(s, f, 0, df_wgsl_format(s, "[%d]", i));
    calls[i] = df_wgsl_format(s, "%s(%s)", scalar, operands);
  }
  df_wgsl_declare(s, "fn %s_4(%s) -> %s {\nreturn %s(%s, %s, %s, %s);\n}", scalar,
                  operand_list(s, f, 4, NULL), type, type, calls[0], calls[1], calls[2], calls[3]);
  return df_wgsl_format(s, "%s_4", scalar);
}

static const char *declare_one(df_shader *s, const signature *f) {
  const char *text = text_of(f), *type = df_wgsl_type(f->result, 1);
  const char *name = df_wgsl_format(s, "%s_%s", f->op, df_wgsl_type(f->chooser, 1));
  if (f->result != f->chooser) name = df_wgsl_format(s, "%s_%s", name, type);
  if (!text) {
    df_shader_ok(s, df_fail(DF_UNIMPLEMENTED, "there is no WGSL for %s", name));
    return "";
  }
  const char *head = df_wgsl_format(s, "fn %s(%s) -> %s", name, operand_list(s, f, 1, NULL), type);
  df_wgsl_declare(s, has_word(text, "return") ? "%s {\n%s\n}" : "%s { return %s; }", head, text);
  return name;
}

static const char *declare_checked(df_shader *s, const df_node *node, const signature *f,
                                   const char *unchecked) {
  df_named checked = {df_result(node, 0), .text = "checked"};
  const char *known = df_find_name(&s->functions, checked.value, 0, checked.text);
  if (known) return known;
  bool divides = node->op->elementwise->rule == DF_NONZERO_DIVISOR;
  const char *message =
      divides ? "integer division by zero"
              : "an integer cannot be raised to the negative power {}; cast it to a float";
  checked.name = df_fresh_name(s, "checked");
  df_wgsl_declare(s, "fn %s(%s) -> %s {\nlet n = %s;\nif (%s) { %s }\nreturn %s(x, y);\n}",
                  checked.name, operand_list(s, f, 1, NULL), df_wgsl_type(f->result, 1),
                  f->chooser == DF_INT64 ? "y" : "i64_of_i32(y)",
                  divides ? "all(n == vec2u())" : "i32(n[1]) < 0",
                  df_wgsl_fail(s, node, DF_INVALID_ARGUMENT, message, "n", NULL), unchecked);
  return df_add_name(s, &s->functions, checked);
}

const char *df_formula_function(df_shader *s, const df_node *node, int width) {
  signature f = signature_of(node);
  const char *name = declare_one(s, &f);
  if (df_can_fail(node)) name = declare_checked(s, node, &f, name);
  return width > 1 ? declare_four(s, &f, name) : name;
}

const char *df_wgsl_binary(df_shader *s, const char *op, df_dtype dtype, int width) {
  signature f = {op, 2, {dtype, dtype}, dtype, dtype};
  const char *name = declare_one(s, &f);
  return width > 1 ? declare_four(s, &f, name) : name;
}

const char *df_wgsl_identity(df_shader *s, const char *op, df_dtype dtype) {
  static const struct {
    const char *op, *identities[DF_DTYPE_COUNT];
  } nonzero[] = {
      {"Mul", {[DF_FLOAT32] = "1f", [DF_INT32] = "1i", [DF_INT64] = "vec2u(1, 0)"}},
      {"Maximum",
       {[DF_FLOAT32] = "-infinity()",
        [DF_INT32] = "i32(-2147483648)",
        [DF_INT64] = "vec2u(0, 0x80000000)"}},
      {"Minimum",
       {[DF_FLOAT32] = "infinity()",
        [DF_INT32] = "2147483647i",
        [DF_INT64] = "vec2u(0xffffffff, 0x7fffffff)"}},
      {"LogicalAnd", {[DF_BOOL] = "true"}},
  };
  for (size_t i = 0; i < sizeof nonzero / sizeof *nonzero; i++) {
    if (strcmp(nonzero[i].op, op) == 0) return nonzero[i].identities[dtype];
  }
  return df_wgsl_format(s, "%s()", df_wgsl_type(dtype, 1));
}

// Each round searches only what the last one declared.
void df_link_functions(df_shader *s) {
  for (int from = 0, end; from < (end = s->declarations.chars.count); from = end) {
    for (const df_wgsl_formula *entry = df_wgsl_formulas; entry->name; entry++) {
      if (s->declarations.failed) return;
      if (entry->dtypes || !has_word(df_text_chars(&s->declarations) + from, entry->name)) continue;
      df_wgsl_declare(s, "%s", entry->text);
    }
  }
}
