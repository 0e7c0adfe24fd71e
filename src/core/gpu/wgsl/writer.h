// What the parts of the writer share.
#ifndef DF_GPU_WGSL_WRITER_H
#define DF_GPU_WGSL_WRITER_H

#include "base/text.h"
#include "gpu/wgsl/code.h"
#include "gpu/wgsl/shader.h"

// Something that has been written, and its name.
typedef struct df_named {
  df_value value;
  int width;
  const char *text;  // an index or an expression
  const char *name;
} df_named;
typedef DF_VEC(df_named) df_names;

// A function that is being written. Its `let`s are all at its top level.
typedef struct df_scope {
  struct df_scope *outer;
  df_text body;
  df_names names;
} df_scope;

typedef struct df_array {
  const char *name;
  df_dtype dtype;    // of an input
  const char *type;  // of the elements of any other
  int widths;        // 1, 4 or both: how an input is read
  bool is_words;     // a uint8 input that is read four words at a time
} df_array;

struct df_shader {
  const df_region *region;
  const df_cluster *cluster;
  df_dispatch *dispatch;
  df_status status;

  df_scope *scope;
  df_text declarations;
  df_names declared;
  df_names functions;       // readers and element functions
  DF_VEC(df_array) arrays;  // one for each binding of the dispatch
  DF_VEC(df_string *) strings;
  int last_number;
  int64_t groups;
  int lanes;
};

static inline bool df_shader_ok(df_shader *s, df_status status) {
  if (s->status == DF_OK) s->status = status;
  return s->status == DF_OK;
}

// text.c

// The name of what matches the other three fields; NULL if there is none.
const char *df_find_name(const df_names *names, df_value value, int width, const char *text);
const char *df_add_name(df_shader *s, df_names *names, df_named named);
// `stem` and a number that no other name has.
const char *df_fresh_name(df_shader *s, const char *stem);
// Lines go to `scope` until it is closed, which declares the function, unless `signature` is NULL.
void df_open_function(df_shader *s, df_scope *scope);
void df_close_function(df_shader *s, const char *signature);
// Gives the dispatch its text and grid, and frees the shader. The open function is `main`.
df_status df_finish_shader(df_shader *s);

// buffers.c

// The name of the function that reads a value from its buffer.
const char *df_buffer_reader(df_shader *s, df_value value, int width);
// Writes the statement that stores `expression` at element `i`.
void df_store(df_shader *s, df_value value, int width, const char *expression);
void df_declare_buffers(df_shader *s);

// formulas.c

// The name of the function for an elementwise node. It takes the node's inputs, and then its
// attribute if that is an operand.
const char *df_formula_function(df_shader *s, const df_node *node, int width);
// Declares the functions of DF_WGSL_FUNCTION that the shader calls.
void df_link_functions(df_shader *s);

// values.c

// An expression for elements of `value`, from the one at `index` on. It may write `let`s.
const char *df_compute(df_shader *s, df_value value, const char *index, int width);
// The same by the value's own node, even if it is a member that has an element for each row.
const char *df_compute_node(df_shader *s, df_value value, const char *index, int width);
// Whether a member of the cluster has an element for each row, which is kept in a variable.
bool df_is_per_row(const df_shader *s, df_value member);
const char *df_row_variable(df_shader *s, df_value member);
// Notes that the dispatch computes `node`.
void df_note_node(df_shader *s, df_node *node);

// clusters.c

void df_write_cluster(df_shader *s, int pass);

#endif
