// Ops that make lists, and read and write them an element at a time.
#include "ops/list/common.h"

df_status df_in_element_shape(df_infer *c, int input, df_dtype dtype, df_spec *element) {
  df_ints sizes;
  DF_TRY(df_require_rank(c, input, 0, 1));
  DF_TRY(df_in_ints(c, input, &sizes));
  *element = df_spec_of_rank(dtype, DF_UNKNOWN);
  int rank = df_in(c, input)->rank;
  if (rank == 0 && sizes.complete && sizes.items[0] != -1) {
    return df_invalid("element_shape must be a vector, or -1 for any rank");
  }
  if (rank != 1 || sizes.count == DF_UNKNOWN || df_dtype_in(dtype, DF_HANDLES)) return DF_OK;
  element->rank = 0;
  for (int i = 0; i < sizes.count; i++) {
    DF_TRY(df_spec_append(element, df_size_of_int(sizes.items[i])));
  }
  return DF_OK;
}

df_status df_check_element(const df_infer *c, const df_spec *element) {
  df_spec held = df_spec_content(df_in(c, 0));
  if (!held.dtype) return DF_OK;
  if (held.dtype == element->dtype && df_spec_refine(&held, element)) return DF_OK;
  return df_invalid("the list holds %s, not %s", df_spec_text(&held), df_spec_text(element));
}

df_status df_in_element(df_infer *c, int shape_input, df_spec *element) {
  DF_TRY(df_in_element_shape(c, shape_input, (df_dtype)c->attrs[0].i, element));
  DF_TRY(df_check_element(c, element));
  if (df_in(c, 0)->held) df_spec_refine(element, df_in(c, 0));
  return DF_OK;
}

df_status df_in_length(df_infer *c, int input, int64_t *length) {
  DF_TRY(df_in_int(c, input, length));
  return df_require_count("the size", *length);
}

df_status df_check_list_index(const df_list *list, int64_t index) {
  if (index >= 0 && index < list->count) return DF_OK;
  return df_invalid("index %lld is out of range for a list of %d", (long long)index, list->count);
}

df_status df_settle_element(const df_list *list, df_spec *element) {
  if (element->dtype == DF_VARIANT || df_spec_is_defined(element)) return DF_OK;
  const df_spec *model = NULL;
  for (int i = 0; i < list->count; i++) {
    const df_spec *item = df_list_spec_at(list, i);
    if (!item) continue;
    if (!df_spec_fits(item, element)) {
      return df_invalid("elements differ in shape, %s and %s", df_spec_text(element),
                        df_spec_text(item));
    }
    model = item;
    *element = *item;
  }
  if (model) return DF_OK;
  return df_invalid("no element has been written, and %s does not give their whole shape",
                    df_spec_text(element));
}

df_list *df_kernel_edit_list(df_kernel *k) {
  k->out[0] = k->in[0];
  k->in[0] = NULL;
  return df_list_edit(&k->out[0]);
}

// The handle of a list that is made from an `element_shape` at input 0.
static df_status new_handle(df_infer *c, df_spec *handle) {
  df_spec element;
  DF_TRY(df_in_element_shape(c, 0, (df_dtype)c->attrs[0].i, &element));
  if (element.dtype == DF_RESOURCE) return df_invalid("a list cannot hold resources");
  *handle = df_spec_handle(DF_VARIANT, &element);
  return DF_OK;
}

static df_status give_new_list(df_kernel *k, int32_t count) {
  df_infer inputs = df_kernel_inputs(k);
  df_spec handle;
  DF_TRY(new_handle(&inputs, &handle));
  return df_kernel_give(k, 0, df_list_new(&handle, count));
}

static df_status empty_infer(df_infer *c) {
  df_spec handle;
  DF_TRY(df_require_rank(c, 1, 0, 0));
  DF_TRY(new_handle(c, &handle));
  return df_out(c, &handle);
}

static df_status empty_kernel(df_kernel *k) {
  DF_TRY(give_new_list(k, 0));
  df_list_of(k->out[0])->limit = (int32_t)df_tensor_int(k->in[1], 0);
  return DF_OK;
}

const df_op df_op_empty_tensor_list = {
    .name = "EmptyTensorList",
    .label = "tensorArray",
    .kind = DF_OP_LIST,
    .inputs = DF_ARGS(DF_ARG("element_shape", "shape_type", DF_INDICES),
                      DF_ARG_FIXED("max_num_elements", DF_INT32)),
    .outputs = DF_ARGS(DF_LIST_ARG("handle")),
    .attrs = DF_ATTRS(DF_ELEMENT_DTYPE_ATTR),
    .storage = DF_OUTPUTS_OWN,
    .infer = empty_infer,
    .kernel = empty_kernel,
};

static df_status reserve_infer(df_infer *c) {
  int64_t length;
  DF_TRY(df_in_length(c, 1, &length));
  return empty_infer(c);
}

static df_status reserve_kernel(df_kernel *k) {
  return give_new_list(k, (int32_t)df_tensor_int(k->in[1], 0));
}

const df_op df_op_tensor_list_reserve = {
    .name = "TensorListReserve",
    .label = "tensorArray",
    .kind = DF_OP_LIST,
    .inputs = DF_ARGS(DF_ARG("element_shape", "shape_type", DF_INDICES),
                      DF_ARG_FIXED("num_elements", DF_INT32)),
    .outputs = DF_ARGS(DF_LIST_ARG("handle")),
    .attrs = DF_ATTRS(DF_ELEMENT_DTYPE_ATTR),
    .storage = DF_OUTPUTS_OWN,
    .infer = reserve_infer,
    .kernel = reserve_kernel,
};

static df_status length_infer(df_infer *c) { return df_out(c, &(df_spec){.dtype = DF_INT32}); }

static df_status length_kernel(df_kernel *k) {
  const df_list *list = df_list_of(k->in[0]);
  if (!list) return df_error_code();
  df_tensor_set_int(k->out[0], 0, list->count);
  return DF_OK;
}

const df_op df_op_tensor_list_length = {
    .name = "TensorListLength",
    .label = "tensorArray.size",
    .kind = DF_OP_SHAPE,
    .inputs = DF_ARGS(DF_LIST_ARG("input_handle")),
    .outputs = DF_ARGS(DF_ARG_FIXED("length", DF_INT32)),
    .infer = length_infer,
    .kernel = length_kernel,
};

static df_status element_shape_infer(df_infer *c) {
  const df_spec *handle = df_in(c, 0);
  df_dtype dtype = (df_dtype)c->attrs[0].i;
  if (handle->rank == DF_UNKNOWN) {
    df_spec out = df_spec_of_rank(dtype, c->tensors ? 0 : DF_UNKNOWN);
    return df_out(c, &out);
  }
  df_spec out = df_spec_vector(dtype, handle->rank);
  df_ints sizes = {.count = handle->rank};
  for (int i = 0; i < handle->rank; i++) sizes.items[i] = df_int_of_size(handle->dims[i]);
  DF_TRY(df_out(c, &out));
  return df_dtype_in(dtype, DF_INDICES) ? df_infer_constant(c, &sizes) : DF_OK;
}

static df_status element_shape_kernel(df_kernel *k) {
  for (int i = 0; i < k->out[0]->size; i++) {
    df_tensor_set_int(k->out[0], i, df_spec_dim(&k->in[0]->spec, i));
  }
  return DF_OK;
}

const df_op df_op_tensor_list_element_shape = {
    .name = "TensorListElementShape",
    .kind = DF_OP_LIST,
    .inputs = DF_ARGS(DF_LIST_ARG("input_handle")),
    .outputs = DF_ARGS(DF_ARG("element_shape", "shape_type", DF_INDICES)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("shape_type", DF_ATTR_DTYPE)),
    .infer = element_shape_infer,
    .kernel = element_shape_kernel,
};

static df_status resize_infer(df_infer *c) {
  int64_t length;
  DF_TRY(df_in_length(c, 1, &length));
  return df_infer_same_as_input(c);
}

static df_status resize_kernel(df_kernel *k) {
  df_list *list = df_kernel_edit_list(k);
  return list ? df_list_resize(list, (int32_t)df_tensor_int(k->in[1], 0)) : df_error_code();
}

const df_op df_op_tensor_list_resize = {
    .name = "TensorListResize",
    .kind = DF_OP_LIST,
    .inputs = DF_ARGS(DF_LIST_ARG("input_handle"), DF_ARG_FIXED("size", DF_INT32)),
    .outputs = DF_ARGS(DF_LIST_ARG("output_handle")),
    .storage = DF_OUTPUTS_OWN,
    .infer = resize_infer,
    .kernel = resize_kernel,
    .grad = df_list_resize_grad,
};

// The element at `index` of the list at input 0, or zeros if it is not set.
static df_status read_element(df_kernel *k, int64_t index, int shape_input, int output) {
  const df_list *list = df_list_of(k->in[0]);
  if (!list) return df_error_code();
  DF_TRY(df_check_list_index(list, index));
  df_infer inputs = df_kernel_inputs(k);
  df_spec element;
  DF_TRY(df_in_element(&inputs, shape_input, &element));
  const df_spec *item = df_list_spec_at(list, (int32_t)index);
  if (!item) {
    DF_TRY(df_settle_element(list, &element));
    return df_kernel_give(k, output, df_list_zero_element(&element));
  }
  if (df_spec_fits(item, &element))
    return df_kernel_give(k, output, df_list_get(list, (int32_t)index));
  return df_invalid("element %lld is %s, not %s", (long long)index, df_spec_text(item),
                    df_spec_text(&element));
}

static df_status get_item_infer(df_infer *c) {
  df_spec element;
  DF_TRY(df_require_rank(c, 1, 0, 0));
  DF_TRY(df_in_element(c, 2, &element));
  return df_out(c, &element);
}

static df_status get_item_kernel(df_kernel *k) {
  return read_element(k, df_tensor_int(k->in[1], 0), 2, 0);
}

#define ELEMENT_ARG(name) DF_ARG(name, "element_dtype", DF_TENSORS | DF_ONLY(DF_VARIANT))

const df_op df_op_tensor_list_get_item = {
    .name = "TensorListGetItem",
    .label = "tensorArray.read",
    .kind = DF_OP_LIST,
    .inputs = DF_ARGS(DF_LIST_ARG("input_handle"), DF_ARG_FIXED("index", DF_INT32),
                      DF_ARG_FIXED("element_shape", DF_INT32)),
    .outputs = DF_ARGS(ELEMENT_ARG("item")),
    .attrs = DF_ATTRS(DF_ELEMENT_DTYPE_ATTR),
    .storage = DF_OUTPUTS_OWN,
    .infer = get_item_infer,
    .kernel = get_item_kernel,
    .joint_grad = df_list_get_item_grad,
};

static df_status pop_back_infer(df_infer *c) {
  df_spec element;
  DF_TRY(df_in_element(c, 1, &element));
  DF_TRY(df_infer_same_as_input(c));
  return df_out(c, &element);
}

static df_status pop_back_kernel(df_kernel *k) {
  df_list *list = df_list_of(k->in[0]);
  if (!list) return df_error_code();
  int32_t last = list->count - 1;
  if (last < 0) return df_invalid("the list is empty");
  DF_TRY(read_element(k, last, 1, 1));
  list = df_kernel_edit_list(k);
  return list ? df_list_resize(list, last) : df_error_code();
}

const df_op df_op_tensor_list_pop_back = {
    .name = "TensorListPopBack",
    .kind = DF_OP_LIST,
    .inputs = DF_ARGS(DF_LIST_ARG("input_handle"), DF_ARG_FIXED("element_shape", DF_INT32)),
    .outputs = DF_ARGS(DF_LIST_ARG("output_handle"), ELEMENT_ARG("tensor")),
    .attrs = DF_ATTRS(DF_ELEMENT_DTYPE_ATTR),
    .storage = DF_OUTPUTS_OWN,
    .infer = pop_back_infer,
    .kernel = pop_back_kernel,
    .joint_grad = df_list_pop_back_grad,
};

// The rule of an op whose last input goes into the list.
static df_status write_infer(df_infer *c) {
  DF_TRY(df_check_element(c, df_in(c, c->input_count - 1)));
  return df_infer_same_as_input(c);
}

static df_status set_item_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, 1, 0, 0));
  return write_infer(c);
}

static df_status set_item_kernel(df_kernel *k) {
  df_list *list = df_kernel_edit_list(k);
  if (!list) return df_error_code();
  int32_t index = (int32_t)df_tensor_int(k->in[1], 0);
  if (k->attrs[0].i && index >= list->count && index < INT32_MAX) {
    DF_TRY(df_list_resize(list, index + 1));
  }
  DF_TRY(df_check_list_index(list, index));
  return df_list_set(k->out[0], index, df_retain(k->in[2]));
}

const df_op df_op_tensor_list_set_item = {
    .name = "TensorListSetItem",
    .label = "tensorArray.write",
    .kind = DF_OP_LIST,
    .inputs =
        DF_ARGS(DF_LIST_ARG("input_handle"), DF_ARG_FIXED("index", DF_INT32), ELEMENT_ARG("item")),
    .outputs = DF_ARGS(DF_LIST_ARG("output_handle")),
    .attrs = DF_ATTRS(DF_ATTR("resize_if_index_out_of_bounds", DF_ATTR_BOOL, false)),
    .storage = DF_OUTPUTS_OWN,
    .infer = set_item_infer,
    .kernel = set_item_kernel,
    .grad = df_list_set_item_grad,
};

static df_status push_back_kernel(df_kernel *k) {
  df_list *list = df_kernel_edit_list(k);
  if (!list) return df_error_code();
  int32_t index = list->count;
  if (list->limit >= 0 && index >= list->limit) {
    return df_invalid("the list is full: it holds at most %d", list->limit);
  }
  DF_TRY(df_list_resize(list, index + 1));
  return df_list_set(k->out[0], index, df_retain(k->in[1]));
}

const df_op df_op_tensor_list_push_back = {
    .name = "TensorListPushBack",
    .label = "tensorArray.push",
    .kind = DF_OP_LIST,
    .inputs = DF_ARGS(DF_LIST_ARG("input_handle"), ELEMENT_ARG("tensor")),
    .outputs = DF_ARGS(DF_LIST_ARG("output_handle")),
    .storage = DF_OUTPUTS_OWN,
    .infer = write_infer,
    .kernel = push_back_kernel,
    .joint_grad = df_list_push_back_grad,
};
