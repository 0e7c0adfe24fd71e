#include "graph/attr.h"

#include <string.h>

#include "graph/graph.h"
#include "value/host.h"

static const struct {
  const char *name;
  const df_class *type;
} kinds[DF_ATTR_KIND_COUNT] = {
    [DF_ATTR_INT] = {"int", NULL},
    [DF_ATTR_BOOL] = {"bool", NULL},
    [DF_ATTR_DTYPE] = {"dtype", NULL},
    [DF_ATTR_CHOICE] = {"choice", NULL},
    [DF_ATTR_FLOAT] = {"float", NULL},
    [DF_ATTR_STRING] = {"string", &df_string_class},
    [DF_ATTR_INTS] = {"ints", &df_tensor_class},
    [DF_ATTR_TENSOR] = {"tensor", &df_tensor_class},
    [DF_ATTR_SHAPE] = {"shape", &df_specs_class},
    [DF_ATTR_SPECS] = {"specs", &df_specs_class},
    [DF_ATTR_FUNCTION] = {"function", &df_graph_class},
    [DF_ATTR_FUNCTIONS] = {"functions", &df_functions_class},
    [DF_ATTR_HOST] = {"host", &df_host_class},
    [DF_ATTR_OPAQUE] = {"opaque", NULL},
};

const char *df_attr_kind_name(df_attr_kind kind) { return kinds[kind].name; }

int df_attrs_count(const df_attr_def *defs) {
  int count = 0;
  while (defs && defs[count].name) count++;
  return count;
}

int df_attrs_find(const df_attr_def *defs, const char *name) {
  for (int i = 0; defs && defs[i].name; i++) {
    if (strcmp(defs[i].name, name) == 0) return i;
  }
  return -1;
}

void df_attrs_default(const df_attr_def *defs, df_attr *attrs) {
  for (int i = 0; defs && defs[i].name; i++) {
    if (defs[i].kind == DF_ATTR_FLOAT) {
      attrs[i].f = defs[i].fallback;
    } else {
      attrs[i].i = (int64_t)defs[i].fallback;
    }
  }
}

const char *df_attr_choice(const df_attr_def *def, int64_t index, int *length) {
  const char *choice = index >= 0 ? def->choices : NULL;
  for (; choice && index > 0; index--) {
    choice = strchr(choice, '|');
    if (choice) choice++;
  }
  if (choice) *length = (int)strcspn(choice, "|");
  return choice;
}

static bool is_valid(const df_attr_def *def, df_attr value) {
  if (df_attr_is_boxed(def->kind)) {
    if (!value.object) return !def->required;
    if (!df_is(value.object, kinds[def->kind].type)) return false;
  }
  int length;
  switch (def->kind) {
    case DF_ATTR_BOOL: return value.i == 0 || value.i == 1;
    case DF_ATTR_DTYPE: return value.i >= def->required && value.i < DF_DTYPE_COUNT;
    case DF_ATTR_CHOICE: return df_attr_choice(def, value.i, &length) != NULL;
    case DF_ATTR_INTS:
      return df_dtype_in(value.tensor->spec.dtype, DF_INDICES) && value.tensor->spec.rank == 1;
    case DF_ATTR_SHAPE: return value.specs->count == 1;
    default: return true;
  }
}

df_status df_attrs_check(const df_attr_def *defs, const df_attr *attrs) {
  for (int i = 0; defs && defs[i].name; i++) {
    if (!is_valid(&defs[i], attrs[i])) {
      return df_invalid("attribute %s needs a valid %s", defs[i].name, kinds[defs[i].kind].name);
    }
  }
  return DF_OK;
}

void df_attrs_retain(const df_attr_def *defs, const df_attr *attrs) {
  for (int i = 0; defs && defs[i].name; i++) {
    if (df_attr_is_boxed(defs[i].kind)) df_retain(attrs[i].object);
  }
}

void df_attrs_release(const df_attr_def *defs, const df_attr *attrs) {
  for (int i = 0; defs && defs[i].name; i++) {
    if (df_attr_is_boxed(defs[i].kind)) df_release(attrs[i].object);
  }
}
