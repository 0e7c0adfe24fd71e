#include "graph/print.h"

#include <string.h>

#include "value/host.h"
#include "value/summary.h"

enum { ELEMENTS_SHOWN = 8 };

typedef struct printer {
  df_text text;
  df_graphs graphs;  // the root, then all that it reaches
  df_map numbers;    // graph -> 1 + how many before it have its name
} printer;

static df_status number_graphs(printer *p, df_map *counts) {
  for (int i = 0; i < p->graphs.count; i++) {
    const df_graph *graph = p->graphs.items[i];
    if (df_map_get(&p->numbers, df_pointer_key(graph))) {
      // A recursive root reaches itself.
      p->graphs.items[i] = NULL;
      continue;
    }
    uint64_t name = df_hash(df_string_bytes(graph->name), (size_t)df_string_length(graph->name));
    uintptr_t number = df_map_get_number(counts, name) + 1;
    DF_TRY(df_map_put_number(counts, name, number));
    DF_TRY(df_map_put_number(&p->numbers, df_pointer_key(graph), number));
  }
  return DF_OK;
}

static df_status open_printer(printer *p, const df_graph *root) {
  DF_TRY(df_vec_push(&p->graphs, (df_graph *)root));
  DF_TRY(df_graph_reach(root, &p->graphs));
  df_map counts = {0};
  df_status status = number_graphs(p, &counts);
  df_map_free(&counts);
  return status;
}

static df_string *close_printer(printer *p, df_status status) {
  df_vec_free(&p->graphs);
  df_map_free(&p->numbers);
  if (status == DF_OK) return df_text_finish(&p->text);
  df_text_free(&p->text);
  return NULL;
}

// A name is quoted if it could be taken for syntax.
static void write_name(df_text *text, const df_string *name) {
  const char *bytes = df_string_bytes(name);
  size_t length = (size_t)df_string_length(name);
  bool plain = length > 0;
  for (size_t i = 0; i < length; i++) {
    plain = plain && (uint8_t)bytes[i] > ' ' && !strchr("\"(),:=@^{}", bytes[i]);
  }
  (plain ? df_text_write : df_text_quote)(text, bytes, length);
}

static void write_function_name(const printer *p, df_text *text, const df_graph *graph) {
  write_name(text, graph->name);
  size_t number = (size_t)df_map_get_number(&p->numbers, df_pointer_key(graph));
  if (number > 1) df_text_print(text, "#%zu", number);
}

static void write_value(df_text *text, df_value value) {
  write_name(text, value.node->name);
  if (value.node->outputs.count > 1) df_text_print(text, ":%d", value.index);
}

static void write_callee(const printer *p, df_text *text, const df_graph *callee) {
  df_text_print(text, "@");
  write_function_name(p, text, callee);
}

static void write_attr(const printer *p, df_text *text, const df_attr_def *def, df_attr attr) {
  int length = 0;
  switch (def->kind) {
    case DF_ATTR_INT: df_text_print(text, "%lld", (long long)attr.i); break;
    case DF_ATTR_BOOL: df_text_print(text, attr.i ? "true" : "false"); break;
    case DF_ATTR_DTYPE: df_text_print(text, "%s", df_dtype_name((df_dtype)attr.i)); break;
    case DF_ATTR_CHOICE: {
      const char *choice = df_attr_choice(def, attr.i, &length);
      df_text_write(text, choice, (size_t)length);
      break;
    }
    case DF_ATTR_FLOAT: df_text_number(text, attr.f, true); break;
    case DF_ATTR_STRING:
      df_text_quote(text, attr.string->bytes, (size_t)attr.string->length);
      break;
    case DF_ATTR_INTS:
    case DF_ATTR_TENSOR: df_text_tensor(text, attr.tensor, ELEMENTS_SHOWN); break;
    case DF_ATTR_FUNCTION: write_callee(p, text, attr.function); break;
    case DF_ATTR_FUNCTIONS:
      for (int i = 0; i < attr.functions->count; i++) {
        if (i > 0) df_text_print(text, " ");
        write_callee(p, text, attr.functions->items[i]);
      }
      break;
    case DF_ATTR_HOST: write_name(text, attr.host->name); break;
    default: break;
  }
}

// Specs are left out, since the outputs show them, and so is whatever has its default.
static bool is_worth_showing(const df_attr_def *def, df_attr attr) {
  if (def->kind == DF_ATTR_SHAPE || def->kind == DF_ATTR_SPECS) return false;
  if (df_attr_is_boxed(def->kind)) return attr.object != NULL;
  return def->kind == DF_ATTR_FLOAT ? attr.f != def->fallback : attr.i != (int64_t)def->fallback;
}

// A hosted op goes by the name of the op whose kernel its callback is.
static bool is_hosted(const df_node *node) {
  return df_node_kind(node) == DF_OP_HOST && node->attrs[0].host->is_kernel;
}

static const char *op_name(const df_node *node) {
  return is_hosted(node) ? df_string_bytes(node->attrs[0].host->name) : node->op->name;
}

static void write_attrs(const printer *p, df_text *text, const df_node *node) {
  const df_attr_def *defs = is_hosted(node) ? NULL : node->op->attrs;
  bool any = false;
  for (int i = 0; defs && defs[i].name; i++) {
    if (!is_worth_showing(&defs[i], node->attrs[i])) continue;
    df_text_print(text, "%s%s: ", any ? ", " : " {", defs[i].name);
    write_attr(p, text, &defs[i], node->attrs[i]);
    any = true;
  }
  if (any) df_text_print(text, "}");
}

static void write_declaration(df_text *text, const df_node *node) {
  write_name(text, node->name);
  for (int i = 0; i < node->outputs.count; i++) {
    df_text_print(text, "%s%s", i == 0 ? ": " : ", ", df_spec_text(&node->outputs.items[i].spec));
  }
}

static void write_nodes(df_text *text, const char *lead, const df_nodes *nodes) {
  for (int i = 0; i < nodes->count; i++) {
    df_text_print(text, "%s^", i == 0 ? lead : ", ");
    write_name(text, nodes->items[i]->name);
  }
}

static void write_values(df_text *text, const df_values *values) {
  for (int i = 0; i < values->count; i++) {
    if (i > 0) df_text_print(text, ", ");
    write_value(text, values->items[i]);
  }
}

static void write_statement(printer *p, const df_node *node) {
  df_text *text = &p->text;
  df_text_print(text, "  ");
  write_declaration(text, node);
  df_text_print(text, " = %s(", op_name(node));
  write_values(text, &node->inputs);
  df_text_print(text, ")");
  write_attrs(p, text, node);
  write_nodes(text, " after ", &node->control);
  if (df_string_length(node->device) > 0) {
    df_text_print(text, " on ");
    df_text_quote(text, node->device->bytes, (size_t)node->device->length);
  }
  df_text_print(text, "\n");
}

static void write_parameters(df_text *text, const df_graph *graph, int from, int to) {
  df_text_print(text, "(");
  for (int i = from; i < to; i++) {
    if (i > from) df_text_print(text, ", ");
    write_declaration(text, df_graph_param(graph, i));
  }
  df_text_print(text, ")");
}

static df_status write_graph(printer *p, const df_graph *graph) {
  df_text *text = &p->text;
  int arity = df_graph_arity(graph);
  bool *is_param = df_new(bool, graph->nodes.count);
  if (!is_param) return df_error_code();
  for (int i = 0; i < arity; i++) is_param[df_graph_param(graph, i)->id] = true;

  df_text_print(text, graph->finished ? "function " : "graph ");
  write_function_name(p, text, graph);
  if (graph->finished) write_parameters(text, graph, 0, graph->params.count);
  if (graph->captures.count > 0) {
    df_text_print(text, " captures ");
    write_parameters(text, graph, graph->params.count, arity);
  }
  df_text_print(text, " {\n");
  for (int i = 0; i < graph->nodes.count; i++) {
    if (!is_param[i]) write_statement(p, graph->nodes.items[i]);
  }
  if (graph->finished) {
    df_text_print(text, graph->results.count > 0 ? "  return " : "  return");
    write_values(text, &graph->results);
    write_nodes(text, " after ", &graph->targets);
    df_text_print(text, "\n");
  }
  df_text_print(text, "}");
  df_free(is_param);
  return DF_OK;
}

df_string *df_graph_text(const df_graph *graph) {
  printer p = {0};
  df_status status = open_printer(&p, graph);
  for (int i = 0; i < p.graphs.count && status == DF_OK; i++) {
    if (!p.graphs.items[i]) continue;
    if (i > 0) df_text_print(&p.text, "\n\n");
    status = write_graph(&p, p.graphs.items[i]);
  }
  return close_printer(&p, status);
}

// Empties `label` into a DOT string, in which nothing that it holds has a meaning.
static void write_label(df_text *text, df_text *label) {
  df_text_print(text, "label=\"");
  for (const char *c = df_text_chars(label); *c; c++) {
    if (*c == '\n') {
      df_text_print(text, "\\n");
    } else if (*c == '&') {
      df_text_print(text, "&amp;");
    } else {
      df_text_print(text, *c == '"' || *c == '\\' ? "\\%c" : "%c", *c);
    }
  }
  df_text_print(text, "\"");
  text->failed = text->failed || label->failed;
  df_text_free(label);
}

static void write_dot_node(printer *p, int cluster, const df_node *node) {
  df_text *text = &p->text;
  df_text label = {0};
  write_name(&label, node->name);
  df_text_print(&label, "\n%s", op_name(node));
  write_attrs(p, &label, node);
  const char *shape = df_is_placeholder(node)     ? "ellipse"
                      : df_node_function(node, 0) ? "box3d"
                                                  : "box";
  df_text_print(text, "    n%d_%d [shape=%s, ", cluster, node->id, shape);
  write_label(text, &label);
  df_text_print(text, "];\n");
  for (int i = 0; i < node->inputs.count; i++) {
    df_value input = df_input(node, i);
    df_text_print(text, "    n%d_%d -> n%d_%d [label=\"%s\"];\n", cluster, input.node->id, cluster,
                  node->id, df_spec_text(df_spec_of(input)));
  }
  for (int i = 0; i < node->control.count; i++) {
    df_text_print(text, "    n%d_%d -> n%d_%d [style=dashed];\n", cluster,
                  node->control.items[i]->id, cluster, node->id);
  }
}

static void write_cluster(printer *p, int cluster, const df_graph *graph) {
  df_text *text = &p->text;
  df_text label = {0};
  write_function_name(p, &label, graph);
  df_text_print(text, "  subgraph cluster_%d {\n    ", cluster);
  write_label(text, &label);
  df_text_print(text, ";\n");
  for (int i = 0; i < graph->nodes.count; i++) write_dot_node(p, cluster, graph->nodes.items[i]);
  for (int i = 0; i < graph->results.count; i++) {
    df_value result = graph->results.items[i];
    df_text_print(text, "    r%d_%d [shape=plain, label=\"result %d\"];\n", cluster, i, i);
    df_text_print(text, "    n%d_%d -> r%d_%d [label=\"%s\"];\n", cluster, result.node->id, cluster,
                  i, df_spec_text(df_spec_of(result)));
  }
  df_text_print(text, "  }\n");
}

df_string *df_graph_dot(const df_graph *graph) {
  printer p = {0};
  df_status status = open_printer(&p, graph);
  df_text_print(&p.text, "digraph {\n");
  for (int i = 0; i < p.graphs.count && status == DF_OK; i++) {
    if (p.graphs.items[i]) write_cluster(&p, i, p.graphs.items[i]);
  }
  df_text_print(&p.text, "}\n");
  return close_printer(&p, status);
}
