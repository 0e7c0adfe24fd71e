#include "ops/list/sum.h"

#include "graph/kernel.h"
#include "ops/named.h"
#include "value/list.h"

static df_status add_element(df_tensor *sum, int index, const df_list *list) {
  const df_list *totals = df_list_of(sum);
  if (!df_list_spec_at(totals, index)) return df_list_set(sum, index, df_list_get(list, index));
  df_tensor *terms[] = {df_list_get(totals, index), df_list_get(list, index)};
  df_tensors outputs = {0};
  df_status status =
      terms[0] && terms[1] ? df_evaluate(&df_op_add_n, NULL, 2, terms, &outputs) : df_error_code();
  if (status == DF_OK) status = df_list_set(sum, index, df_retain(outputs.items[0]));
  df_tensors_free(&outputs);
  df_release(terms[0]);
  df_release(terms[1]);
  return status;
}

static bool was_never_set(const df_tensor *handle, const df_list *list) {
  return !handle->spec.held && list->count == 0;
}

static df_status add_list(df_tensor **sum, const df_spec *spec, df_tensor **term) {
  const df_list *list = df_list_of(*term);
  if (!list) return df_error_code();
  if (was_never_set(*term, list)) return DF_OK;
  if (!*sum && df_spec_equal(&(*term)->spec, spec)) {
    *sum = *term;
    *term = NULL;
    return df_list_edit(sum) ? DF_OK : df_error_code();
  }
  if (!*sum) *sum = df_list_blank_like(spec, list);
  if (!*sum) return df_error_code();
  int count = df_list_of(*sum)->count;
  if (list->count != count) {
    return df_invalid("lists differ in length, %d and %d", count, list->count);
  }
  for (int i = 0; i < count; i++) {
    if (df_list_spec_at(list, i)) DF_TRY(add_element(*sum, i, list));
  }
  return DF_OK;
}

df_tensor *df_list_sum(const df_spec *spec, int count, df_tensor **handles) {
  df_tensor *sum = NULL;
  for (int i = 0; i < count; i++) {
    if (add_list(&sum, spec, &handles[i]) == DF_OK) continue;
    df_release(sum);
    return NULL;
  }
  return sum ? sum : df_list_new(spec, 0);
}
