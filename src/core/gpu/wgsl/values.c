// The code that computes a value at an index. A chain of formulas becomes `let`s in one function,
// and each op that has `element` a function of its own, which reads its inputs through others.
#include "gpu/wgsl/writer.h"
#include "ops/elementwise/formula.h"

void df_note_node(df_shader *s, df_node *node) {
  df_nodes *nodes = &s->dispatch->nodes;
  for (int i = 0; i < nodes->count; i++) {
    if (nodes->items[i] == node) return;
  }
  df_shader_ok(s, df_vec_push(nodes, node));
}

static const char *let(df_shader *s, const char *expression) {
  const char *name = df_find_name(&s->scope->names, DF_NO_VALUE, 0, expression);
  if (name) return name;
  name = df_fresh_name(s, "v");
  df_wgsl(s, "let %s = %s;", name, expression);
  return df_add_name(s, &s->scope->names, (df_named){.text = expression, .name = name});
}

static const char *literal(df_shader *s, const df_tensor *t) {
  if (t->spec.dtype == DF_FLOAT32) return df_wgsl_float(s, *(const float *)t->data);
  int64_t x = df_tensor_int(t, 0);
  switch (t->spec.dtype) {
    case DF_BOOL: return x ? "true" : "false";
    case DF_INT32: return df_wgsl_format(s, "i32(%d)", (int)x);
    case DF_UINT8: return df_wgsl_format(s, "%du", (int)x);
    default: return df_wgsl_format(s, "vec2(%uu, %uu)", (unsigned)x, (unsigned)((uint64_t)x >> 32));
  }
}

static bool is_member(const df_shader *s, df_value value) {
  return df_home_of(s->region, value) == s->dispatch->cluster;
}

static bool is_in_buffer(const df_shader *s, df_value value) {
  return !df_is_literal(value) && df_home_of(s->region, value) != DF_INLINED &&
         !is_member(s, value);
}

bool df_is_per_row(const df_shader *s, df_value member) {
  return s->cluster->kind == DF_CLUSTER_ROWS && df_elements_of(member) < s->cluster->size;
}

const char *df_row_variable(df_shader *s, df_value member) {
  int at = 0;
  while (!df_same_value(s->cluster->members.items[at], member)) at++;
  return df_wgsl_format(s, "of_row%d", at);
}

// How an operand is broadcast to a result.
typedef struct spread {
  const char *index;  // of the operand's element
  int32_t run;        // how many neighbours in the result treat the operand alike
  bool repeats;       // and whether they all read one element, or else neighbours
} spread;

static spread spread_of(df_shader *s, const df_spec *part, const df_spec *whole,
                        const char *index) {
  spread found = {0};
  int32_t size = (int32_t)df_spec_size(whole), stride = 1, own_stride = 1;
  for (int axis = -1; stride < size;) {
    int32_t run = 1;
    bool repeats = false;
    for (; axis >= -whole->rank; axis--) {
      int32_t all = df_spec_dim(whole, axis);
      bool is_broadcast = -axis > part->rank || df_spec_dim(part, axis) == 1;
      if (all > 1 && run > 1 && is_broadcast != repeats) break;
      if (all > 1) repeats = is_broadcast;
      run *= all;
    }
    if (stride == 1) found = (spread){NULL, run, repeats};
    if (!repeats) {
      const char *coordinate = df_wgsl_coordinate(s, index, stride, run, size);
      found.index = df_wgsl_plus_times(s, found.index, coordinate, own_stride);
      own_stride *= run;
    }
    stride *= run;
  }
  found.index = found.index ? let(s, found.index) : "0u";
  return found;
}

// NOLINTBEGIN(misc-no-recursion): the plan bounds the size of a cluster

static const char *compute_broadcast(df_shader *s, df_value operand, df_value result,
                                     const char *index, int width) {
  const df_spec *part = df_spec_of(operand), *whole = df_spec_of(result);
  if (df_spec_size(part) == df_spec_size(whole)) return df_compute(s, operand, index, width);
  spread first = spread_of(s, part, whole, index);
  if (width == 1 || first.run % 4 == 0 || df_spec_size(part) == 1) {
    if (!first.repeats) return df_compute(s, operand, first.index, width);
    return df_wgsl_splat(s, part->dtype, df_compute(s, operand, first.index, 1), width);
  }
  const char *lanes[4];
  for (int i = 0; i < 4; i++) {
    const char *own = i > 0 ? let(s, df_wgsl_format(s, "%s + %d", index, i)) : index;
    lanes[i] = df_compute(s, operand, spread_of(s, part, whole, own).index, 1);
  }
  return let(s, df_wgsl_format(s, "%s(%s, %s, %s, %s)", df_type_of(operand, 4), lanes[0], lanes[1],
                               lanes[2], lanes[3]));
}

static const char *compute_formula(df_shader *s, df_value value, const char *index, int width) {
  const df_node *node = value.node;
  const char *operands = NULL;
  for (int i = 0; i < node->inputs.count; i++) {
    const char *operand = compute_broadcast(s, df_input(node, i), value, index, width);
    operands = operands ? df_wgsl_format(s, "%s, %s", operands, operand) : operand;
  }
  if (node->op->elementwise->attr_is_operand) {
    const char *attr = df_wgsl_float(s, (float)node->attrs[0].f);
    operands = df_wgsl_format(s, "%s, %s", operands, df_wgsl_splat(s, DF_FLOAT32, attr, width));
  }
  return let(s, df_wgsl_format(s, "%s(%s)", df_formula_function(s, node, width), operands));
}

static const char *close_reader(df_shader *s, const char *stem, df_named named) {
  named.name = df_fresh_name(s, stem);
  const char *type = df_type_of(named.value, named.width);
  df_close_function(s, df_wgsl_format(s, "fn %s(i: u32) -> %s", named.name, type));
  return df_add_name(s, &s->functions, named);
}

static const char *element_function(df_shader *s, df_value value, int width) {
  const char *name = df_find_name(&s->functions, value, width, "element");
  if (name) return name;
  const df_gpu_op *op = df_gpu_op_of(value.node);
  df_scope scope;
  df_open_function(s, &scope);
  if (width == 1 && op->element) {
    op->element(s, value);
  } else if (!op->elements || !op->elements(s, value, width)) {
    name = element_function(s, value, 1);
    df_wgsl(s, "return %s(%s(i), %s(i + 1), %s(i + 2), %s(i + 3));", df_type_of(value, 4), name,
            name, name, name);
  }
  // A name of WGSL may not start with two underscores, and one of an op may with one.
  const char *stem = df_wgsl_format(s, "%s_", op->name + (*op->name == '_'));
  return close_reader(s, stem, (df_named){value, width, "element", NULL});
}

const char *df_compute_node(df_shader *s, df_value value, const char *index, int width) {
  df_node *node = value.node;
  const char *name =
      df_is_view(node)        ? df_compute(s, df_input(node, 0), index, width)
      : df_is_broadcast(node) ? compute_broadcast(s, df_input(node, 0), value, index, width)
      : df_is_formula(node)
          ? compute_formula(s, value, index, width)
          : let(s, df_wgsl_format(s, "%s(%s)", element_function(s, value, width), index));
  df_note_node(s, node);
  return name;
}

const char *df_compute(df_shader *s, df_value value, const char *index, int width) {
  df_dtype dtype = df_spec_of(value)->dtype;
  const char *name = df_find_name(&s->scope->names, value, width, index);
  if (name || s->status != DF_OK) return name ? name : "";
  if (df_is_literal(value)) {
    name = df_wgsl_splat(s, dtype, literal(s, df_constant_of(value)), width);
  } else if (is_in_buffer(s, value)) {
    name = let(s, df_wgsl_format(s, "%s(%s)", df_buffer_reader(s, value, width), index));
  } else if (is_member(s, value) && df_is_per_row(s, value)) {
    name = df_wgsl_splat(s, dtype, df_row_variable(s, value), width);
  } else {
    name = df_compute_node(s, value, index, width);
  }
  return df_add_name(s, &s->scope->names, (df_named){value, width, index, name});
}

const char *df_wgsl_reader(df_shader *s, df_value input, int width) {
  if (is_in_buffer(s, input)) return df_buffer_reader(s, input, width);
  const char *name = df_find_name(&s->functions, input, width, "reader");
  if (name) return name;
  df_scope scope;
  df_open_function(s, &scope);
  df_wgsl(s, "return %s;", df_compute(s, input, "i", width));
  return close_reader(s, "read", (df_named){input, width, "reader", NULL});
}

// NOLINTEND(misc-no-recursion)

const char *df_wgsl_scalar(df_shader *s, df_value input) {
  return df_wgsl_format(s, "%s(0)", df_wgsl_reader(s, input, 1));
}

const char *df_wgsl_long_at(df_shader *s, df_value input, const char *index) {
  bool is_long = df_spec_of(input)->dtype == DF_INT64;
  return df_wgsl_format(s, is_long ? "%s(%s)" : "i64_of_i32(%s(%s))", df_wgsl_reader(s, input, 1),
                        index);
}

const char *df_wgsl_index_reader(df_shader *s, df_value input) {
  const char *read = df_wgsl_reader(s, input, 1);
  if (df_spec_of(input)->dtype == DF_INT32) return read;
  df_wgsl_declare(s, "fn %s_index(i: u32) -> i32 { return saturate_long(%s(i)); }", read, read);
  return df_wgsl_format(s, "%s_index", read);
}
