// Datasets that make one element of several. An error among those takes the place of the whole, and
// the others are used up all the same, so that later elements are what they would have been.
#include <string.h>

#include "ops/data/common.h"

// Adds the next element of an input to `held`, or its error. `scratch` is empty, before and after.
static df_status gather(df_iterator *it, int input, df_tensors *scratch) {
  df_status status = df_iterator_pull(it, input, scratch);
  if (status == DF_SUSPENDED || status == DF_OUT_OF_RANGE) return status;
  if (status == DF_OK) status = df_tensors_move(&it->held.tensors, scratch);
  df_tensors_clear(scratch);
  df_outcome_note(&it->held, status);
  it->count++;
  return DF_OK;
}

static df_status zip_next(df_iterator *it, df_tensors *element) {
  while (it->count < it->dataset->input_count) {
    df_status status = gather(it, (int)it->count, element);
    if (status == DF_OUT_OF_RANGE && it->held.status != DF_OK) break;
    DF_TRY(status);
  }
  it->count = 0;
  return df_outcome_take(&it->held, element);
}

DF_STAGE(zip, .next = zip_next)

const df_op df_op_zip_dataset = {
    .name = "_ZipDataset",
    .label = "zip",
    .inputs = DF_ARGS(DF_ARG_LIST("input_datasets", NULL, DF_ONLY(DF_VARIANT), "N")),
    DF_DATASET_OP(zip),
};

// Stacks `count` tensors, which are `stride` apart.
static df_status stack(df_tensor *const *rows, int count, int stride, df_tensors *batch) {
  const df_spec *row_spec = &rows[0]->spec;
  df_spec spec = df_spec_vector(row_spec->dtype, count);
  for (int i = 0; i < row_spec->rank; i++) DF_TRY(df_spec_append(&spec, row_spec->dims[i]));
  for (int i = 0; i < count; i++) {
    const df_spec *other = &rows[i * stride]->spec;
    if (!df_spec_equal(row_spec, other)) {
      return df_invalid("the elements of a batch differ in shape, %s and %s",
                        df_spec_text(row_spec), df_spec_text(other));
    }
  }
  DF_TRY(df_tensors_take(batch, df_tensor_new(&spec)));
  df_tensor *stacked = batch->items[batch->count - 1];
  size_t bytes = df_tensor_bytes(rows[0]);
  for (int i = 0; i < count; i++) {
    memcpy((char *)stacked->data + (size_t)i * bytes, rows[i * stride]->data, bytes);
  }
  df_tensor_retain_elements(stacked);
  return DF_OK;
}

static df_status batch_next(df_iterator *it, df_tensors *element) {
  int64_t size = df_dataset_int(it, 1);
  if (size < 1) return df_invalid("a batch must have at least one element");
  df_status status = DF_OK;
  while (it->count < size && status == DF_OK) status = gather(it, 0, element);
  if (status == DF_SUSPENDED) return status;
  int count = (int)it->count;
  it->count = 0;
  if (it->held.status != DF_OK) return df_outcome_take(&it->held, element);
  if (count == 0 || (count < size && df_dataset_int(it, 2))) return df_end_of_data();
  df_tensors *rows = &it->held.tensors;
  int width = rows->count / count;
  status = DF_OK;
  for (int i = 0; i < width && status == DF_OK; i++) {
    status = stack(rows->items + i, count, width, element);
  }
  df_tensors_clear(rows);
  return status;
}

DF_STAGE(batch, .next = batch_next)

const df_op df_op_batch_dataset = {
    .name = "_BatchDataset",
    .label = "batch",
    .inputs =
        DF_ARGS(DF_INPUT_DATASET, DF_COUNT("batch_size"), DF_ARG_FIXED("drop_remainder", DF_BOOL)),
    DF_DATASET_OP(batch),
};
