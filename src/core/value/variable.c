#include "value/variable.h"

static size_t live_variables;
static _Thread_local uint32_t last_serial;

static void clear_variable(void *object) { df_release(((df_variable *)object)->value); }

const df_class df_variable_class = {
    .name = "variable", .clear = clear_variable, .live = &live_variables};

df_tensor *df_variable_new(df_tensor *initial) {
  return df_variable_new_fitting(initial, &initial->spec);
}

df_tensor *df_variable_new_fitting(df_tensor *initial, const df_spec *content) {
  if (!df_dtype_in(initial->spec.dtype, DF_TENSORS)) {
    df_error_set(DF_INVALID_ARGUMENT, "a variable cannot hold %s", df_spec_text(&initial->spec));
    return NULL;
  }
  df_variable *variable = df_object_new(df_variable, &df_variable_class);
  if (!variable) return NULL;
  variable->serial = ++last_serial;
  variable->value = df_retain(initial);
  df_spec spec = df_spec_handle(DF_RESOURCE, content);
  df_tensor *handle = df_tensor_handle(&spec, variable);
  df_release(variable);
  return handle;
}

df_variable *df_variable_of(const df_tensor *t) {
  df_variable *variable = t->spec.dtype == DF_RESOURCE ? *(df_variable **)t->data : NULL;
  return df_is(variable, &df_variable_class) ? variable : NULL;
}

df_tensor *df_variable_read(df_variable *variable) {
  df_lock(&variable->lock);
  df_tensor *value = df_retain(variable->value);
  df_unlock(&variable->lock);
  return value;
}

void df_variable_store(df_variable *variable, df_tensor *value, df_write write) {
  df_tensor *old = variable->value;
  variable->value = value;
  if (write > variable->strongest_write) variable->strongest_write = write;
  df_release(old);
}

uint32_t df_variable_serial(const df_tensor *t) {
  const df_variable *variable = df_variable_of(t);
  return variable ? variable->serial : 0;
}
