// Attributes: the settings of a node that are fixed when it is built. A node's attributes are an
// array in the order of its op's definitions, so an op reads them by index. A node owns a reference
// to each boxed attribute; every function here borrows its arguments.
#ifndef DF_GRAPH_ATTR_H
#define DF_GRAPH_ATTR_H

#include "value/tensor.h"

enum { DF_MAX_ATTRS = 12 };

typedef enum df_attr_kind {
  DF_ATTR_INT,
  DF_ATTR_BOOL,
  DF_ATTR_DTYPE,
  DF_ATTR_CHOICE,  // a string to TensorFlow; here its index in `choices`
  DF_ATTR_FLOAT,
  // From here on the value is a counted reference, NULL for an empty string or list.
  DF_ATTR_STRING,
  DF_ATTR_INTS,  // an int32 or int64 vector, in `tensor`
  DF_ATTR_TENSOR,
  DF_ATTR_SHAPE,  // one spec, in `specs`
  DF_ATTR_SPECS,
  DF_ATTR_FUNCTION,
  DF_ATTR_FUNCTIONS,
  DF_ATTR_HOST,
  DF_ATTR_OPAQUE,  // only for the compiler's own ops
  DF_ATTR_KIND_COUNT,
} df_attr_kind;

typedef union df_attr {
  int64_t i;
  double f;
  void *object;
  df_string *string;
  df_tensor *tensor;
  df_specs *specs;
  struct df_graph *function;
  struct df_functions *functions;
  struct df_host *host;
} df_attr;

typedef struct df_attr_def {
  const char *name;
  df_attr_kind kind;
  bool required;        // a reference or a dtype that has no default
  double fallback;      // the default of a number, bool, dtype or choice
  const char *choices;  // "SAME|VALID"
} df_attr_def;

// An op's definitions, ended by a zeroed one.
#define DF_ATTRS(...) ((const df_attr_def[]){__VA_ARGS__, {0}})
#define DF_ATTR(name_, kind_, default_) \
  { .name = (name_), .kind = (kind_), .fallback = (default_) }
#define DF_ATTR_REQUIRED(name_, kind_) \
  { .name = (name_), .kind = (kind_), .required = true }
// The first choice is the default.
#define DF_ATTR_ONE_OF(name_, choices_) \
  { .name = (name_), .kind = DF_ATTR_CHOICE, .choices = (choices_) }

static inline bool df_attr_is_boxed(df_attr_kind kind) { return kind >= DF_ATTR_STRING; }
const char *df_attr_kind_name(df_attr_kind kind);

// `defs` may be NULL, for an op with no attributes.
int df_attrs_count(const df_attr_def *defs);
// The index of the attribute `name`, or -1.
int df_attrs_find(const df_attr_def *defs, const char *name);
void df_attrs_default(const df_attr_def *defs, df_attr *attrs);
// Checks that each value is one of its kind.
df_status df_attrs_check(const df_attr_def *defs, const df_attr *attrs);
void df_attrs_retain(const df_attr_def *defs, const df_attr *attrs);
void df_attrs_release(const df_attr_def *defs, const df_attr *attrs);

// Where choice `index` starts in `def->choices`, and its length; NULL if there is none.
const char *df_attr_choice(const df_attr_def *def, int64_t index, int *length);

#endif
