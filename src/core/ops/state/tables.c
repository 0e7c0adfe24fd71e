// Ops on lookup tables. A table's handle does not say what it holds, so dtypes and the shapes of
// values are checked when an op runs.
#include <string.h>

#include "ops/text/common.h"
#include "value/summary.h"
#include "value/table.h"

#define TABLE_ARG DF_ARG_FIXED("table_handle", DF_RESOURCE)
#define KEYS_ARG DF_ARG("keys", "Tin", DF_TABLE_KEYS)
#define DTYPE_ATTRS \
  DF_ATTR_REQUIRED("key_dtype", DF_ATTR_DTYPE), DF_ATTR_REQUIRED("value_dtype", DF_ATTR_DTYPE)

enum { TABLE, KEYS, VALUES };
enum { KEY_DTYPE, VALUE_DTYPE, VALUE_SHAPE };

static const df_spec handle_spec = {.dtype = DF_RESOURCE};

static df_status create_infer(df_infer *c) {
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
static df_table *create(df_kernel *k) {
  df_table *table =
      df_table_new((df_dtype)k->attrs[KEY_DTYPE].i, (df_dtype)k->attrs[VALUE_DTYPE].i);
  k->out[0] = table ? df_tensor_handle(&handle_spec, table) : NULL;
  df_release(table);
  return k->out[0] ? table : NULL;
}

static df_status static_kernel(df_kernel *k) { return create(k) ? DF_OK : df_error_code(); }

#define CREATOR                                                             \
  .kind = DF_OP_TABLE, .outputs = DF_ARGS(TABLE_ARG), .effects = DF_WRITES, \
  .storage = DF_OUTPUTS_OWN

const df_op df_op_hash_table_v2 = {
    .name = "HashTableV2",
    .label = "lookupTable",
    CREATOR,
    .attrs = DF_ATTRS(DTYPE_ATTRS, DF_ATTR("container", DF_ATTR_STRING, 0),
                      DF_ATTR("shared_name", DF_ATTR_STRING, 0),
                      DF_ATTR("use_node_name_sharing", DF_ATTR_BOOL, false)),
    .infer = create_infer,
    .kernel = static_kernel,
};

const df_op df_op_anonymous_hash_table = {
    .name = "AnonymousHashTable",
    CREATOR,
    .attrs = DF_ATTRS(DTYPE_ATTRS),
    .infer = create_infer,
    .kernel = static_kernel,
};

static df_status create_mutable(df_kernel *k, const df_spec *value) {
  df_table *table = create(k);
  if (!table) return df_error_code();
  table->is_mutable = true;
  table->holds_vectors = value->rank == 1;
  table->width = (int32_t)df_spec_size(value);
  return df_table_reserve(table, 0);
}

static df_status scalars_kernel(df_kernel *k) { return create_mutable(k, &(df_spec){0}); }

const df_op df_op_anonymous_mutable_hash_table = {
    .name = "AnonymousMutableHashTable",
    CREATOR,
    .attrs = DF_ATTRS(DTYPE_ATTRS),
    .infer = create_infer,
    .kernel = scalars_kernel,
};

static df_status vectors_infer(df_infer *c) {
  const df_specs *shape = c->attrs[VALUE_SHAPE].specs;
  bool is_vector = shape && shape->items[0].rank == 1 && df_spec_is_defined(shape->items);
  return is_vector ? create_infer(c) : df_invalid("the values must be vectors of a known size");
}

static df_status vectors_kernel(df_kernel *k) {
  return create_mutable(k, k->attrs[VALUE_SHAPE].specs->items);
}

const df_op df_op_anonymous_mutable_hash_table_of_tensors = {
    .name = "AnonymousMutableHashTableOfTensors",
    CREATOR,
    .attrs = DF_ATTRS(DTYPE_ATTRS, DF_ATTR("value_shape", DF_ATTR_SHAPE, 0)),
    .infer = vectors_infer,
    .kernel = vectors_kernel,
};

// Runs `action` on the table of input 0, once the other inputs have the dtypes of its keys and
// values.
static df_status with_table(df_kernel *k, df_status action(df_kernel *k, df_table *table)) {
  df_table *table = df_tensor_object(k->in[TABLE], &df_table_class);
  if (!table) return df_error_code();
  for (int i = KEYS; i < k->input_count; i++) {
    const df_spec *given = &k->in[i]->spec;
    if (given->dtype == (i == KEYS ? table->key_dtype : table->value_dtype)) continue;
    return df_invalid("the table maps %s to %s, so its %s cannot be %s",
                      df_dtype_name(table->key_dtype), df_dtype_name(table->value_dtype),
                      i == KEYS ? "keys" : "values", df_spec_text(given));
  }
  if (!table->is_mutable) return action(k, table);
  df_lock(&table->lock);
  df_status status = action(k, table);
  df_unlock(&table->lock);
  return status;
}

static df_status require_filled(const df_table *table) {
  return table->keys ? DF_OK : df_fail(DF_FAILED_PRECONDITION, "the table has not been filled");
}

static df_status require_mutable(const df_table *table) {
  return table->is_mutable ? DF_OK : df_fail(DF_UNIMPLEMENTED, "the table is not mutable");
}

// Sets row `i` of a new tensor. Leaves the references of strings to df_tensor_retain_elements.
static void set_row(df_tensor *to, int32_t i, const df_tensor *from, int32_t j, int32_t width) {
  size_t bytes = df_dtype_size(to->spec.dtype) * (size_t)width;
  memcpy((char *)to->data + (size_t)i * bytes, (const char *)from->data + (size_t)j * bytes, bytes);
}

// The spec of a value of `table` for each of `keys`.
static df_status values_for(const df_table *table, const df_spec *keys, df_spec *values) {
  *values = df_spec_as(keys, table->value_dtype);
  return table->holds_vectors ? df_spec_append(values, table->width) : DF_OK;
}

static df_status refuse_values(const df_spec *keys, const df_spec *values) {
  return df_invalid("needs one value for each key, got keys %s and values %s", df_spec_text(keys),
                    df_spec_text(values));
}

static df_status check_entries(const df_kernel *k, const df_table *table) {
  const df_spec *keys = &k->in[KEYS]->spec, *given = &k->in[VALUES]->spec;
  df_spec values;
  DF_TRY(values_for(table, keys, &values));
  return df_spec_equal(&values, given) ? DF_OK : refuse_values(keys, given);
}

static df_status put_entries(df_kernel *k, df_table *table, bool replaces_all) {
  DF_TRY(check_entries(k, table));
  int32_t count = k->in[KEYS]->size;
  DF_TRY(df_table_reserve(table, (int64_t)count + (replaces_all ? 0 : table->size)));
  if (replaces_all) df_table_remove_all(table);
  for (int32_t i = 0; i < count; i++) df_table_put(table, k->in[KEYS], k->in[VALUES], i);
  return DF_OK;
}

static df_status import_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, KEYS, 1, 1));
  const df_spec *keys = df_in(c, KEYS), *values = df_in(c, VALUES);
  int32_t count = df_spec_dim(keys, 0);
  bool fits = values->rank != 0 && df_dim_refine(&count, df_spec_dim(values, 0));
  return fits ? DF_OK : refuse_values(keys, values);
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

static df_status import(df_kernel *k, df_table *table) {
  if (table->is_mutable) return put_entries(k, table, true);
  DF_TRY(check_entries(k, table));
  if (!table->keys) return df_table_fill(table, k->in[KEYS], k->in[VALUES], allow_same_value, NULL);
  // TensorFlow lets a model's initializer run twice, and compares no more than this.
  if (table->keys->size == k->in[KEYS]->size) return DF_OK;
  return df_fail(DF_FAILED_PRECONDITION, "the table is already filled with other keys");
}

static df_status import_kernel(df_kernel *k) { return with_table(k, import); }

#define ENTRY_INPUTS DF_ARGS(TABLE_ARG, KEYS_ARG, DF_ARG("values", "Tout", DF_TENSORS))

const df_op df_op_lookup_table_import_v2 = {
    .name = "LookupTableImportV2",
    .label = "lookupTable",
    .kind = DF_OP_TABLE,
    .inputs = ENTRY_INPUTS,
    .effects = DF_WRITES,
    .infer = import_infer,
    .kernel = import_kernel,
};

static df_status no_outputs(df_infer *c) {
  (void)c;
  return DF_OK;
}

static df_status insert(df_kernel *k, df_table *table) {
  DF_TRY(require_mutable(table));
  return put_entries(k, table, false);
}

static df_status insert_kernel(df_kernel *k) { return with_table(k, insert); }

const df_op df_op_lookup_table_insert_v2 = {
    .name = "LookupTableInsertV2",
    .kind = DF_OP_TABLE,
    .inputs = ENTRY_INPUTS,
    .effects = DF_WRITES,
    .infer = no_outputs,
    .kernel = insert_kernel,
};

static df_status remove_keys(df_kernel *k, df_table *table) {
  DF_TRY(require_mutable(table));
  for (int32_t i = 0; i < k->in[KEYS]->size; i++) df_table_remove(table, k->in[KEYS], i);
  return DF_OK;
}

static df_status remove_kernel(df_kernel *k) { return with_table(k, remove_keys); }

const df_op df_op_lookup_table_remove_v2 = {
    .name = "LookupTableRemoveV2",
    .kind = DF_OP_TABLE,
    .inputs = DF_ARGS(TABLE_ARG, KEYS_ARG),
    .effects = DF_WRITES,
    .infer = no_outputs,
    .kernel = remove_kernel,
};

// The default is one value, or one for each key. So it mostly tells the shape of the result; but
// beside a vector of keys, a vector may be either, and only the table can tell.
static df_status find_infer(df_infer *c) {
  const df_spec *keys = df_in(c, KEYS), *fallback = df_in(c, VALUES);
  df_spec spec = fallback->rank == 0 ? df_spec_as(keys, fallback->dtype) : *fallback;
  if (fallback->rank != 1) return df_out(c, &spec);
  spec = df_spec_as(keys, fallback->dtype);
  if (c->tensors) {
    const df_table *table = df_tensor_object(c->tensors[TABLE], &df_table_class);
    if (!table) return df_error_code();
    if (!table->holds_vectors && keys->rank == 1) return df_out(c, &spec);
  } else if (keys->rank == 1 || keys->rank == DF_UNKNOWN) {
    c->guessed = true;
    spec.rank = DF_UNKNOWN;
    return df_out(c, &spec);
  }
  DF_TRY(df_spec_append(&spec, fallback->dims[0]));
  return df_out(c, &spec);
}

static df_status find(df_kernel *k, df_table *table) {
  DF_TRY(require_filled(table));
  const df_tensor *keys = k->in[KEYS], *fallback = k->in[VALUES];
  df_tensor *out = k->out[0];
  df_spec values;
  DF_TRY(values_for(table, &keys->spec, &values));
  bool is_one = fallback->spec.rank == table->holds_vectors;
  bool is_each = table->is_mutable && df_spec_equal(&values, &fallback->spec);
  if (!df_spec_equal(&values, &out->spec) || !(is_one || is_each)) {
    return df_invalid("a default of %s does not suit values of %s", df_spec_text(&fallback->spec),
                      df_spec_text(&values));
  }
  for (int32_t i = 0; i < keys->size; i++) {
    int32_t found = df_table_find(table, keys, i);
    if (found >= 0) {
      set_row(out, i, table->values, found, table->width);
    } else {
      set_row(out, i, fallback, is_one ? 0 : i, table->width);
    }
  }
  df_tensor_retain_elements(out);
  return DF_OK;
}

static df_status find_kernel(df_kernel *k) { return with_table(k, find); }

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

static df_status give_size(df_kernel *k, df_table *table) {
  df_tensor_set_int(k->out[0], 0, table->size);
  return DF_OK;
}

static df_status size_kernel(df_kernel *k) { return with_table(k, give_size); }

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

// An attribute of defun's own, without which the values are known to be scalars.
enum { MAY_HOLD_VECTORS = 2 };

static df_status export_infer(df_infer *c) {
  for (int i = KEY_DTYPE; i <= VALUE_DTYPE; i++) {
    bool is_known = i == KEY_DTYPE || !c->attrs[MAY_HOLD_VECTORS].i;
    df_spec spec = df_spec_of_rank((df_dtype)c->attrs[i].i, is_known ? 1 : DF_UNKNOWN);
    DF_TRY(df_out(c, &spec));
  }
  return DF_OK;
}

// Gives the keys or the values in the order of their positions, without those of repeated keys.
static df_status give_column(df_kernel *k, int output, const df_table *table, df_tensor *column) {
  bool has_vectors = output == VALUE_DTYPE && table->holds_vectors;
  if (column->spec.dtype != k->attrs[output].i || (has_vectors && !k->attrs[MAY_HOLD_VECTORS].i)) {
    return df_invalid("the table maps %s to %s%s", df_dtype_name(table->key_dtype),
                      table->holds_vectors ? "vectors of " : "", df_dtype_name(table->value_dtype));
  }
  df_spec spec = {column->spec.dtype, .rank = 1 + has_vectors, .dims = {table->size, table->width}};
  if (table->is_mutable) return df_kernel_give(k, output, df_tensor_from(&spec, column->data));
  if (column->size == table->size) return df_kernel_give(k, output, df_retain(column));
  DF_TRY(df_kernel_give(k, output, df_tensor_new(&spec)));
  for (int32_t i = 0, at = 0; i < column->size; i++) {
    if (df_table_find(table, table->keys, i) == i) set_row(k->out[output], at++, column, i, 1);
  }
  df_tensor_retain_elements(k->out[output]);
  return DF_OK;
}

static df_status export(df_kernel *k, df_table *table) {
  DF_TRY(require_filled(table));
  DF_TRY(give_column(k, KEY_DTYPE, table, table->keys));
  return give_column(k, VALUE_DTYPE, table, table->values);
}

static df_status export_kernel(df_kernel *k) { return with_table(k, export); }

const df_op df_op_lookup_table_export_v2 = {
    .name = "LookupTableExportV2",
    .label = "lookupTable.export",
    .kind = DF_OP_TABLE,
    .inputs = DF_ARGS(TABLE_ARG),
    .outputs =
        DF_ARGS(DF_ARG("keys", "Tkeys", DF_TABLE_KEYS), DF_ARG("values", "Tvalues", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("Tkeys", DF_ATTR_DTYPE),
                      DF_ATTR_REQUIRED("Tvalues", DF_ATTR_DTYPE),
                      DF_ATTR("_may_hold_vectors", DF_ATTR_BOOL, false)),
    .effects = DF_READS,
    .storage = DF_OUTPUTS_OWN,
    .infer = export_infer,
    .kernel = export_kernel,
};
