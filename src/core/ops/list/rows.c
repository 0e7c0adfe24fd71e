// Ops between lists and the rows of a tensor.
#include <string.h>

#include "ops/list/common.h"

static df_status require_tensors(const df_spec *element) {
  if (df_dtype_in(element->dtype, DF_TENSORS)) return DF_OK;
  return df_invalid("a tensor cannot hold elements of %s", df_spec_text(element));
}

static df_status out_rows(df_infer *c, int shape_input, int32_t count) {
  df_spec rows;
  DF_TRY(df_in_element(c, shape_input, &rows));
  DF_TRY(require_tensors(&rows));
  if (rows.rank != DF_UNKNOWN) DF_TRY(df_spec_insert(&rows, 0, count));
  return df_out(c, &rows);
}

// Copies `item`, or zeros if it is NULL, into the new tensor `to` from element `offset` on.
static void copy_item(df_tensor *to, int32_t offset, int32_t size, const void *item) {
  size_t width = df_dtype_size(to->spec.dtype);
  char *at = (char *)to->data + (size_t)offset * width;
  if (item) {
    memcpy(at, item, (size_t)size * width);
  } else {
    memset(at, 0, (size_t)size * width);
  }
}

// Stacks the elements at `indices`, or all if that is NULL.
static df_status give_rows(df_kernel *k, const df_list *list, const df_tensor *indices,
                           int shape_input) {
  df_infer inputs = df_kernel_inputs(k);
  df_spec rows;
  DF_TRY(df_in_element(&inputs, shape_input, &rows));
  int32_t count = indices ? indices->size : list->count;
  const int32_t *at = indices ? indices->data : NULL;
  if (!at && df_list_is_flat(list, &rows)) {
    DF_TRY(df_spec_insert(&rows, 0, count));
    return df_kernel_give(k, 0, df_tensor_from(&rows, list->cells));
  }
  for (int32_t i = 0; i < count; i++) {
    if (at) DF_TRY(df_check_list_index(list, at[i]));
    const df_spec *item = df_list_spec_at(list, at ? at[i] : i);
    if (item && !df_spec_fits(item, &rows)) {
      return df_invalid("elements differ in shape, %s and %s", df_spec_text(&rows),
                        df_spec_text(item));
    }
    if (item) rows = *item;
  }
  DF_TRY(df_settle_element(list, &rows));
  DF_TRY(df_spec_insert(&rows, 0, count));
  DF_TRY(df_kernel_give(k, 0, df_tensor_new(&rows)));
  int32_t size = df_size_between(k->out[0], 1, rows.rank);
  for (int32_t i = 0; i < count; i++) {
    copy_item(k->out[0], i * size, size, df_list_data_at(list, at ? at[i] : i));
  }
  df_tensor_retain_elements(k->out[0]);
  return DF_OK;
}

static df_status stack_infer(df_infer *c) {
  int64_t count = c->attrs[1].i;
  if (count < -1 || count > INT32_MAX) return df_invalid("num_elements is out of range");
  return out_rows(c, 1, (int32_t)count);
}

static df_status stack_kernel(df_kernel *k) {
  const df_list *list = df_list_of(k->in[0]);
  if (!list) return df_error_code();
  if (k->attrs[1].i >= 0 && k->attrs[1].i != list->count) {
    return df_invalid("expected a list of %lld, got one of %d", (long long)k->attrs[1].i,
                      list->count);
  }
  return give_rows(k, list, NULL, 1);
}

#define ROWS_ARG(name) DF_ARG(name, "element_dtype", DF_TENSORS)
#define SHAPE_ARG DF_ARG("element_shape", "shape_type", DF_INDICES)

const df_op df_op_tensor_list_stack = {
    .name = "TensorListStack",
    .label = "tensorArray.stack",
    .kind = DF_OP_LIST,
    .inputs = DF_ARGS(DF_LIST_ARG("input_handle"), DF_ARG_FIXED("element_shape", DF_INT32)),
    .outputs = DF_ARGS(ROWS_ARG("tensor")),
    .attrs = DF_ATTRS(DF_ELEMENT_DTYPE_ATTR, DF_ATTR("num_elements", DF_ATTR_INT, -1)),
    .storage = DF_OUTPUTS_OWN,
    .infer = stack_infer,
    .kernel = stack_kernel,
    .grad = df_list_stack_grad,
};

static df_status gather_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, 1, 1, 1));
  return out_rows(c, 2, df_spec_dim(df_in(c, 1), 0));
}

static df_status gather_kernel(df_kernel *k) {
  const df_list *list = df_list_of(k->in[0]);
  return list ? give_rows(k, list, k->in[1], 2) : df_error_code();
}

const df_op df_op_tensor_list_gather = {
    .name = "TensorListGather",
    .label = "tensorArray.gather",
    .kind = DF_OP_LIST,
    .inputs = DF_ARGS(DF_LIST_ARG("input_handle"), DF_ARG_FIXED("indices", DF_INT32),
                      DF_ARG_FIXED("element_shape", DF_INT32)),
    .outputs = DF_ARGS(ROWS_ARG("values")),
    .attrs = DF_ATTRS(DF_ELEMENT_DTYPE_ATTR),
    .storage = DF_OUTPUTS_OWN,
    .infer = gather_infer,
    .kernel = gather_kernel,
    .grad = df_list_gather_grad,
};

// What a row of an input is like.
static df_status in_row(const df_infer *c, int input, df_spec *row) {
  DF_TRY(df_require_rank(c, input, 1, DF_MAX_RANK));
  *row = *df_in(c, input);
  if (row->rank != DF_UNKNOWN) df_spec_remove(row, 0);
  return DF_OK;
}

// The handle of a new list for the rows of input 0, which is what its `element_shape` says.
static df_status handle_for_rows(df_infer *c, int shape_input, df_spec *handle) {
  df_spec row;
  df_spec element;
  DF_TRY(in_row(c, 0, &row));
  DF_TRY(df_in_element_shape(c, shape_input, row.dtype, &element));
  *handle = df_spec_handle(DF_VARIANT, &element);
  if (df_spec_refine(&row, &element)) return DF_OK;
  return df_invalid("the list holds %s, not %s", df_spec_text(&element), df_spec_text(&row));
}

static df_status give_list_for_rows(df_kernel *k, int shape_input, int32_t count) {
  df_infer inputs = df_kernel_inputs(k);
  df_spec handle;
  DF_TRY(handle_for_rows(&inputs, shape_input, &handle));
  return df_kernel_give(k, 0, df_list_new(&handle, count));
}

// Sets the elements at `indices`, or all those of a new list if that is NULL, to `rows`. The list
// grows to hold them.
static df_status set_rows(df_tensor *handle, const df_tensor *rows, const df_tensor *indices) {
  df_list *list = df_list_of(handle);
  df_spec row = rows->spec;
  df_spec_remove(&row, 0);
  int32_t size = df_size_between(rows, 1, rows->spec.rank);
  if (!indices && list->count > 0) df_list_flatten(list, &row);
  if (!indices && list->is_set) {
    memcpy(list->cells, rows->data, df_tensor_bytes(rows));
    memset(list->is_set, true, (size_t)list->count);
    return DF_OK;
  }
  for (int32_t i = 0; i < rows->spec.dims[0]; i++) {
    int32_t index = indices ? (int32_t)df_tensor_int(indices, i) : i;
    if (index >= list->count && index < INT32_MAX) DF_TRY(df_list_resize(list, index + 1));
    DF_TRY(df_check_list_index(list, index));
    DF_TRY(df_list_set(handle, index, df_tensor_view(rows, &row, i * size)));
  }
  return DF_OK;
}

static df_status from_tensor_infer(df_infer *c) {
  df_spec handle;
  DF_TRY(handle_for_rows(c, 1, &handle));
  return df_out(c, &handle);
}

static df_status from_tensor_kernel(df_kernel *k) {
  DF_TRY(give_list_for_rows(k, 1, k->in[0]->spec.dims[0]));
  return set_rows(k->out[0], k->in[0], NULL);
}

const df_op df_op_tensor_list_from_tensor = {
    .name = "TensorListFromTensor",
    .label = "tensorArray.unstack",
    .kind = DF_OP_LIST,
    .inputs = DF_ARGS(ROWS_ARG("tensor"), SHAPE_ARG),
    .outputs = DF_ARGS(DF_LIST_ARG("output_handle")),
    .storage = DF_OUTPUTS_OWN,
    .infer = from_tensor_infer,
    .kernel = from_tensor_kernel,
    .grad = df_list_from_tensor_grad,
};

// Checks that the input after `rows` has an index for each row.
static df_status check_row_indices(const df_infer *c, int rows) {
  DF_TRY(df_require_rank(c, rows + 1, 1, 1));
  int32_t count = df_spec_dim(df_in(c, rows), 0);
  if (df_dim_refine(&count, df_spec_dim(df_in(c, rows + 1), 0))) return DF_OK;
  return df_invalid("needs an index for each row, got %s for %s", df_spec_text(df_in(c, rows + 1)),
                    df_spec_text(df_in(c, rows)));
}

static df_status scatter_infer(df_infer *c) {
  df_spec handle;
  DF_TRY(handle_for_rows(c, 2, &handle));
  DF_TRY(check_row_indices(c, 0));
  DF_TRY(df_require_rank(c, 3, 0, 0));
  return df_out(c, &handle);
}

static df_status scatter_kernel(df_kernel *k) {
  int32_t count = (int32_t)df_tensor_int(k->in[3], 0);
  if (count < -1) return df_invalid("num_elements must be at least -1, got %d", count);
  DF_TRY(give_list_for_rows(k, 2, count < 0 ? 0 : count));
  for (int32_t i = 0; count >= 0 && i < k->in[1]->size; i++) {
    DF_TRY(df_check_list_index(df_list_of(k->out[0]), df_tensor_int(k->in[1], i)));
  }
  return set_rows(k->out[0], k->in[0], k->in[1]);
}

const df_op df_op_tensor_list_scatter_v2 = {
    .name = "TensorListScatterV2",
    .kind = DF_OP_LIST,
    .inputs = DF_ARGS(ROWS_ARG("tensor"), DF_ARG_FIXED("indices", DF_INT32), SHAPE_ARG,
                      DF_ARG_FIXED("num_elements", DF_INT32)),
    .outputs = DF_ARGS(DF_LIST_ARG("output_handle")),
    .storage = DF_OUTPUTS_OWN,
    .infer = scatter_infer,
    .kernel = scatter_kernel,
    .grad = df_list_scatter_grad,
};

static df_status scatter_into_infer(df_infer *c) {
  df_spec row;
  DF_TRY(in_row(c, 1, &row));
  DF_TRY(df_check_element(c, &row));
  DF_TRY(check_row_indices(c, 1));
  return df_infer_same_as_input(c);
}

static df_status scatter_into_kernel(df_kernel *k) {
  return df_kernel_edit_list(k) ? set_rows(k->out[0], k->in[1], k->in[2]) : df_error_code();
}

const df_op df_op_tensor_list_scatter_into_existing_list = {
    .name = "TensorListScatterIntoExistingList",
    .label = "tensorArray.scatter",
    .kind = DF_OP_LIST,
    .inputs =
        DF_ARGS(DF_LIST_ARG("input_handle"), ROWS_ARG("tensor"), DF_ARG_FIXED("indices", DF_INT32)),
    .outputs = DF_ARGS(DF_LIST_ARG("output_handle")),
    .storage = DF_OUTPUTS_OWN,
    .infer = scatter_into_infer,
    .kernel = scatter_into_kernel,
    .grad = df_list_scatter_into_grad,
};

// What the concatenation of the elements is like: they may differ in their first size.
static df_status in_joined(df_infer *c, df_spec *joined) {
  DF_TRY(df_in_element(c, 1, joined));
  DF_TRY(require_tensors(joined));
  if (joined->rank == 0) return df_invalid("scalars cannot be concatenated; stack them");
  joined->dims[0] = DF_UNKNOWN;
  return DF_OK;
}

static df_status concat_infer(df_infer *c) {
  df_spec joined;
  df_spec lengths = df_spec_vector(DF_INT64, DF_UNKNOWN);
  DF_TRY(in_joined(c, &joined));
  DF_TRY(df_out(c, &joined));
  return df_out(c, &lengths);
}

// Stores the first size of each element in output 1, and completes `joined`. That of an element
// that is not set comes from the element shape, or else from `leading_dims`.
static df_status measure_elements(df_kernel *k, const df_list *list, df_spec *joined) {
  df_infer inputs = df_kernel_inputs(k);
  df_spec element;
  DF_TRY(df_in_element(&inputs, 1, &element));
  int64_t total = 0;
  for (int i = 0; i < list->count; i++) {
    const df_spec *item = df_list_spec_at(list, i);
    int64_t length = df_spec_dim(&element, 0);
    if (item) {
      if (item->rank == 0 || !df_spec_fits(item, joined)) {
        return df_invalid("element %d is %s, which cannot be concatenated to %s", i,
                          df_spec_text(item), df_spec_text(joined));
      }
      *joined = *item;
      joined->dims[0] = DF_UNKNOWN;
      length = item->dims[0];
    } else if (length == DF_UNKNOWN && i < k->in[2]->size) {
      length = df_tensor_int(k->in[2], i);
    }
    if (length < 0) return df_invalid("element %d has not been written, and has no known size", i);
    if (length > INT32_MAX - total) return df_fail(DF_RESOURCE_EXHAUSTED, "too many rows");
    df_tensor_set_int(k->out[1], i, length);
    total += length;
  }
  joined->dims[0] = (int32_t)total;
  return df_settle_element(&(df_list){0}, joined);
}

static df_status concat_kernel(df_kernel *k) {
  const df_list *list = df_list_of(k->in[0]);
  if (!list) return df_error_code();
  df_infer inputs = df_kernel_inputs(k);
  df_spec joined;
  df_spec lengths = df_spec_vector(DF_INT64, list->count);
  DF_TRY(in_joined(&inputs, &joined));
  DF_TRY(df_kernel_give(k, 1, df_tensor_new(&lengths)));
  DF_TRY(measure_elements(k, list, &joined));
  DF_TRY(df_kernel_give(k, 0, df_tensor_new(&joined)));
  int32_t row_size = df_size_between(k->out[0], 1, joined.rank);
  for (int32_t i = 0, offset = 0; i < list->count; i++) {
    int32_t size = (int32_t)df_tensor_int(k->out[1], i) * row_size;
    copy_item(k->out[0], offset, size, df_list_data_at(list, i));
    offset += size;
  }
  df_tensor_retain_elements(k->out[0]);
  return DF_OK;
}

const df_op df_op_tensor_list_concat_v2 = {
    .name = "TensorListConcatV2",
    .label = "tensorArray.concat",
    .kind = DF_OP_LIST,
    .inputs =
        DF_ARGS(DF_LIST_ARG("input_handle"), SHAPE_ARG, DF_ARG_FIXED("leading_dims", DF_INT64)),
    .outputs = DF_ARGS(ROWS_ARG("tensor"), DF_ARG_FIXED("lengths", DF_INT64)),
    .attrs = DF_ATTRS(DF_ELEMENT_DTYPE_ATTR),
    .storage = DF_OUTPUTS_OWN,
    .infer = concat_infer,
    .kernel = concat_kernel,
    .grad = df_list_concat_grad,
};

static df_status handle_for_pieces(df_infer *c, df_spec *handle) {
  df_spec element;
  DF_TRY(df_require_rank(c, 0, 1, DF_MAX_RANK));
  DF_TRY(df_require_rank(c, 2, 1, 1));
  DF_TRY(df_in_element_shape(c, 1, df_in(c, 0)->dtype, &element));
  *handle = df_spec_handle(DF_VARIANT, &element);
  return DF_OK;
}

static df_status split_infer(df_infer *c) {
  df_spec handle;
  DF_TRY(handle_for_pieces(c, &handle));
  return df_out(c, &handle);
}

static df_status split_kernel(df_kernel *k) {
  const df_tensor *whole = k->in[0];
  const df_tensor *lengths = k->in[2];
  df_infer inputs = df_kernel_inputs(k);
  df_spec handle;
  DF_TRY(handle_for_pieces(&inputs, &handle));
  DF_TRY(df_kernel_give(k, 0, df_list_new(&handle, lengths->size)));
  df_spec piece = whole->spec;
  int32_t row_size = df_size_between(whole, 1, piece.rank);
  int32_t rows = whole->spec.dims[0];
  int32_t start = 0;
  int32_t i = 0;
  for (; i < lengths->size; i++) {
    int64_t length = df_tensor_int(lengths, i);
    if (length < 0 || length > rows - start) break;
    piece.dims[0] = (int32_t)length;
    DF_TRY(df_list_set(k->out[0], i, df_tensor_view(whole, &piece, start * row_size)));
    start += piece.dims[0];
  }
  if (i == lengths->size && start == rows) return DF_OK;
  return df_invalid("lengths must add up to the %d rows of the tensor, and none be negative", rows);
}

const df_op df_op_tensor_list_split = {
    .name = "TensorListSplit",
    .kind = DF_OP_LIST,
    .inputs = DF_ARGS(ROWS_ARG("tensor"), SHAPE_ARG, DF_ARG_FIXED("lengths", DF_INT64)),
    .outputs = DF_ARGS(DF_LIST_ARG("output_handle")),
    .storage = DF_OUTPUTS_OWN,
    .infer = split_infer,
    .kernel = split_kernel,
    .grad = df_list_split_grad,
};
