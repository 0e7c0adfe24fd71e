// Ops on lookup tables. A table's handle does not say what it holds, so dtypes are checked when an
// op runs.
#include <string.h>

#include "ops/text/common.h"
#include "value/summary.h"
#include "value/table.h"

#define TABLE_ARG DF_ARG_FIXED("table_handle", DF_RESOURCE)
#define KEYS_ARG DF_ARG("keys", "Tin", DF_TABLE_KEYS)

enum { KEY_DTYPE = 3, VALUE_DTYPE };

static const df_spec handle_spec = {.dtype = DF_RESOURCE};

static df_status hash_table_infer(df_infer *c) {
  df_dtype keys = (df_dtype)c->attrs[KEY_DTYPE].i;
  df_dtype values = (df_dtype)c->attrs[VALUE_DTYPE].i;
  if (!df_dtype_in(keys, DF_TABLE_KEYS)) {
    return df_invalid("keys must be string, int32 or int64, got %s", df_dtype_name(keys));
  }
  if (!df_dtype_in(values, DF_TENSORS)) {
    return df_invalid("values cannot be %s", df_dtype_name(values));
  }
  return df_out(c, &handle_spec);
}

// Each run makes a table, which lives as long as its handles. Nothing is shared by name.
static df_status hash_table_kernel(df_kernel *k) {
  df_table *table =
      df_table_new((df_dtype)k->attrs[KEY_DTYPE].i, (df_dtype)k->attrs[VALUE_DTYPE].i);
  if (!table) return df_error_code();
  df_tensor *handle = df_tensor_handle(&handle_spec, table);
  df_release(table);
  return df_kernel_give(k, 0, handle);
}

const df_op df_op_hash_table_v2 = {
    .name = "HashTableV2",
    .label = "lookupTable",
    .kind = DF_OP_TABLE,
    .outputs = DF_ARGS(TABLE_ARG),
    .attrs =
        DF_ATTRS(DF_ATTR("container", DF_ATTR_STRING, 0), DF_ATTR("shared_name", DF_ATTR_STRING, 0),
                 DF_ATTR("use_node_name_sharing", DF_ATTR_BOOL, false),
                 DF_ATTR_REQUIRED("key_dtype", DF_ATTR_DTYPE),
                 DF_ATTR_REQUIRED("value_dtype", DF_ATTR_DTYPE)),
    .effects = DF_WRITES,
    .storage = DF_OUTPUTS_OWN,
    .infer = hash_table_infer,
    .kernel = hash_table_kernel,
};

// The table of input 0, if inputs 1 and 2 have the dtypes of its keys and values.
static df_table *matching_table(const df_kernel *k) {
  df_table *table = df_tensor_object(k->in[0], &df_table_class);
  if (!table) return NULL;
  const df_spec *keys = &k->in[1]->spec;
  const df_spec *values = &k->in[2]->spec;
  if (keys->dtype == table->key_dtype && values->dtype == table->value_dtype) return table;
  df_error_set(DF_INVALID_ARGUMENT, "the table maps %s to %s, not %s to %s",
               df_dtype_name(table->key_dtype), df_dtype_name(table->value_dtype),
               df_spec_text(keys), df_spec_text(values));
  return NULL;
}

static const void *element_at(const df_tensor *t, int32_t i) {
  return (const char *)t->data + (size_t)i * df_dtype_size(t->spec.dtype);
}

static df_status require_filled(const df_table *table) {
  return table->keys ? DF_OK : df_fail(DF_FAILED_PRECONDITION, "the table has not been filled");
}

// Leaves the references of strings to df_tensor_retain_elements.
static void set_element(df_tensor *t, int32_t i, const void *element) {
  size_t width = df_dtype_size(t->spec.dtype);
  memcpy((char *)t->data + (size_t)i * width, element, width);
}

static df_status import_infer(df_infer *c) {
  df_spec keys = *df_in(c, 1);
  DF_TRY(df_require_rank(c, 1, 1, 1));
  if (df_spec_refine(&keys, df_in(c, 2))) return DF_OK;
  return df_invalid("needs one value for each key, got keys %s and values %s",
                    df_spec_text(df_in(c, 1)), df_spec_text(df_in(c, 2)));
}

static df_status allow_same_value(const df_table *table, int32_t first, int32_t second,
                                  void *context) {
  (void)context;
  if (df_table_same_value(table, first, second)) return DF_OK;
  df_error_set(DF_FAILED_PRECONDITION, "the key ");
  df_error_append_element(table->keys, first);
  df_error_append(" has different values at positions %d and %d", first, second);
  return df_error_code();
}

static df_status import_kernel(df_kernel *k) {
  df_table *table = matching_table(k);
  if (!table) return df_error_code();
  if (!table->keys) return df_table_fill(table, k->in[1], k->in[2], allow_same_value, NULL);
  // TensorFlow lets a model's initializer run twice, and compares no more than this.
  if (table->keys->size == k->in[1]->size) return DF_OK;
  return df_fail(DF_FAILED_PRECONDITION, "the table is already filled with other keys");
}

const df_op df_op_lookup_table_import_v2 = {
    .name = "LookupTableImportV2",
    .label = "lookupTable",
    .kind = DF_OP_TABLE,
    .inputs = DF_ARGS(TABLE_ARG, KEYS_ARG, DF_ARG("values", "Tout", DF_TENSORS)),
    .effects = DF_WRITES,
    .infer = import_infer,
    .kernel = import_kernel,
};

static df_status find_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, 2, 0, 0));
  df_spec spec = df_spec_as(df_in(c, 1), df_in(c, 2)->dtype);
  return df_out(c, &spec);
}

static df_status find_kernel(df_kernel *k) {
  const df_table *table = matching_table(k);
  if (!table) return df_error_code();
  DF_TRY(require_filled(table));
  df_tensor *out = k->out[0];
  for (int32_t i = 0; i < out->size; i++) {
    int32_t found = df_table_find(table, k->in[1], i);
    set_element(out, i, found < 0 ? k->in[2]->data : element_at(table->values, found));
  }
  df_tensor_retain_elements(out);
  return DF_OK;
}

const df_op df_op_lookup_table_find_v2 = {
    .name = "LookupTableFindV2",
    .label = "lookup",
    .kind = DF_OP_TABLE,
    .inputs = DF_ARGS(TABLE_ARG, KEYS_ARG, DF_ARG("default_value", "Tout", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG("values", "Tout", DF_TENSORS)),
    .effects = DF_READS,
    .infer = find_infer,
    .kernel = find_kernel,
    .grad = df_zero_grad,
};

static df_status size_infer(df_infer *c) { return df_out(c, &(df_spec){.dtype = DF_INT64}); }

static df_status size_kernel(df_kernel *k) {
  const df_table *table = df_tensor_object(k->in[0], &df_table_class);
  if (!table) return df_error_code();
  df_tensor_set_int(k->out[0], 0, table->size);
  return DF_OK;
}

const df_op df_op_lookup_table_size_v2 = {
    .name = "LookupTableSizeV2",
    .label = "lookupTable.size",
    .kind = DF_OP_TABLE,
    .inputs = DF_ARGS(TABLE_ARG),
    .outputs = DF_ARGS(DF_ARG_FIXED("size", DF_INT64)),
    .effects = DF_READS,
    .infer = size_infer,
    .kernel = size_kernel,
};

static df_status export_infer(df_infer *c) {
  for (int i = 0; i < 2; i++) {
    df_spec spec = df_spec_of_rank((df_dtype)c->attrs[i].i, 1);
    DF_TRY(df_out(c, &spec));
  }
  return DF_OK;
}

// Gives the keys or the values in the order of filling, without those of repeated keys.
static df_status give_column(df_kernel *k, int output, const df_table *table, df_tensor *column) {
  if (column->spec.dtype != k->attrs[output].i) {
    return df_invalid("the table maps %s to %s", df_dtype_name(table->key_dtype),
                      df_dtype_name(table->value_dtype));
  }
  if (column->size == table->size) return df_kernel_give(k, output, df_retain(column));
  df_spec spec = df_spec_vector(column->spec.dtype, table->size);
  DF_TRY(df_kernel_give(k, output, df_tensor_new(&spec)));
  for (int32_t i = 0, at = 0; i < column->size; i++) {
    if (df_table_find(table, table->keys, i) != i) continue;
    set_element(k->out[output], at++, element_at(column, i));
  }
  df_tensor_retain_elements(k->out[output]);
  return DF_OK;
}

static df_status export_kernel(df_kernel *k) {
  const df_table *table = df_tensor_object(k->in[0], &df_table_class);
  if (!table) return df_error_code();
  DF_TRY(require_filled(table));
  DF_TRY(give_column(k, 0, table, table->keys));
  return give_column(k, 1, table, table->values);
}

const df_op df_op_lookup_table_export_v2 = {
    .name = "LookupTableExportV2",
    .label = "lookupTable.export",
    .kind = DF_OP_TABLE,
    .inputs = DF_ARGS(TABLE_ARG),
    .outputs =
        DF_ARGS(DF_ARG("keys", "Tkeys", DF_TABLE_KEYS), DF_ARG("values", "Tvalues", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("Tkeys", DF_ATTR_DTYPE),
                      DF_ATTR_REQUIRED("Tvalues", DF_ATTR_DTYPE)),
    .effects = DF_READS,
    .storage = DF_OUTPUTS_OWN,
    .infer = export_infer,
    .kernel = export_kernel,
};
