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

df_status df_fail_remote(const df_tensor *value) {
  bool is_lost = value->residence == DF_LOST_WITH_GPU;
  return df_fail(is_lost ? DF_DATA_LOSS : DF_FAILED_PRECONDITION, "the value of a %s variable %s",
                 df_spec_text(&value->spec),
                 is_lost ? "was lost with the GPU; assign or restore it"
                         : "is on the GPU; await gpu.sync() first, or use runAsync");
}

df_status df_variable_check_free(const df_variable *variable) {
  return variable->reservations && !variable->loans ? df_fail_remote(variable->value) : DF_OK;
}

df_status df_variable_check(const df_variable *variable) {
  if (variable->value->residence != DF_IN_MEMORY) return df_fail_remote(variable->value);
  return df_variable_check_free(variable);
}

df_variable *df_readable_variable(const df_tensor *handle) {
  df_variable *variable = df_tensor_object(handle, &df_variable_class);
  return variable && df_variable_check(variable) == DF_OK ? variable : NULL;
}

df_tensor *df_variable_read(df_variable *variable) {
  df_lock(&variable->lock);
  df_tensor *value = df_variable_check(variable) == DF_OK ? df_retain(variable->value) : NULL;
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
