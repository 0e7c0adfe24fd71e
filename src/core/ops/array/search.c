// Ops that find elements: the largest, the distinct and the nonzero.
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "kernels/sort.h"
#include "ops/array/indices.h"

enum { SORTED, INDEX_TYPE };

static df_status top_k_infer(df_infer *c) {
  int64_t k;
  DF_TRY(df_require_rank(c, 0, 1, DF_MAX_RANK));
  DF_TRY(df_in_int(c, 1, &k));
  df_spec values = *df_in(c, 0);
  int32_t length = df_spec_dim(&values, -1);
  if (k != DF_UNKNOWN_INT && (k < 0 || (length != DF_UNKNOWN && k > length))) {
    return df_invalid("cannot take %lld elements from each row of %s", (long long)k,
                      df_spec_text(&values));
  }
  if (values.rank != DF_UNKNOWN) {
    values.rank--;
    DF_TRY(df_spec_append(&values, df_size_of_int(k)));
  }
  df_spec indices = df_spec_as(&values, (df_dtype)c->attrs[INDEX_TYPE].i);
  DF_TRY(df_out(c, &values));
  return df_out(c, &indices);
}

// The result is always sorted, which `sorted: false` allows too.
static df_status top_k_kernel(df_kernel *k) {
  static df_descending_keys *const keys[] = {
      [DF_FLOAT32] = df_descending_f32, [DF_FLOAT64] = df_descending_f64,
      [DF_INT32] = df_descending_i32,   [DF_INT64] = df_descending_i64,
      [DF_UINT8] = df_descending_u8,
  };
  const df_tensor *x = k->in[0];
  df_tensor *values = k->out[0], *indices = k->out[1];
  if (values->size == 0) return DF_OK;
  df_top_k top = {.keys = keys[x->spec.dtype],
                  .element_size = (int)df_dtype_size(x->spec.dtype),
                  .length = df_spec_dim(&x->spec, -1),
                  .k = df_spec_dim(&values->spec, -1)};
  df_keyed *room = df_alloc(df_top_k_room(&top) * sizeof *room);
  if (!room) return df_error_code();
  for (int32_t start = 0, at = 0; start < x->size; start += top.length) {
    df_top_k_select(&top, (const char *)x->data + (size_t)start * top.element_size, room);
    for (int i = 0; i < top.k; i++, at++) {
      df_move_element(values, at, x, start + room[i].index);
      df_tensor_set_int(indices, at, room[i].index);
    }
  }
  df_free(room);
  return DF_OK;
}

// Everything is flattened, so that the rank need not be known.
static df_value top_k_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  df_value x = df_input(node, 0);
  df_value columns = df_cast(b, df_flatten(b, df_result(node, 1)), DF_INT32);
  df_value k = df_apply(b, "Maximum", df_cast(b, df_input(node, 1), DF_INT32), df_int(b, 1));
  df_value rows = df_apply(b, "FloorDiv", df_iota_like(b, columns), k);
  df_value positions = df_add(b, df_mul(b, rows, df_size_along(b, x, df_int(b, -1))), columns);
  df_value flat =
      df_apply(b, "UnsortedSegmentSum", df_flatten(b, upstream), positions, df_size(b, x));
  return df_reshape_like(b, flat, x);
}

const df_op df_op_top_k = {
    .name = "TopKV2",
    .label = "topK",
    .kind = DF_OP_ROWWISE,
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_NUMBERS), DF_ARG("k", "Tk", DF_INDICES)),
    .outputs =
        DF_ARGS(DF_ARG("values", "T", DF_NUMBERS), DF_ARG("indices", "index_type", DF_INDICES)),
    .attrs = DF_ATTRS(DF_ATTR("sorted", DF_ATTR_BOOL, true),
                      DF_ATTR("index_type", DF_ATTR_DTYPE, DF_INT32)),
    .infer = top_k_infer,
    .kernel = top_k_kernel,
    .grad = top_k_grad,
};

static df_status unique_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, 0, 1, 1));
  df_spec values = df_spec_of_rank(df_in(c, 0)->dtype, 1);
  df_spec indices = df_spec_vector((df_dtype)c->attrs[0].i, df_spec_dim(df_in(c, 0), 0));
  DF_TRY(df_out(c, &values));
  return df_out(c, &indices);
}

static const df_string *string_at(const df_tensor *x, int32_t i) {
  return ((df_string *const *)x->data)[i];
}

// A hash key. Equal elements share one, and only strings can collide. No two NaNs are
// equal, so each gets a key from its position, among the bit patterns of NaN.
static uint64_t identity_key(const df_tensor *x, int32_t i) {
  if (x->spec.dtype == DF_STRING) {
    return df_hash(df_string_bytes(string_at(x, i)), (size_t)df_string_length(string_at(x, i)));
  }
  if (!df_dtype_in(x->spec.dtype, DF_FLOATS)) return (uint64_t)df_tensor_int(x, i);
  double unsigned_zero = df_tensor_number(x, i) + 0.0;
  uint64_t bits;
  memcpy(&bits, &unsigned_zero, sizeof bits);
  return isnan(unsigned_zero) ? ~(uint64_t)i : bits;
}

// Numbers the distinct elements of `x` as they appear, in `indices`, and notes in `firsts` where.
// `seen` maps a key to the element's entry in `firsts`.
static df_status number_elements(const df_tensor *x, df_tensor *indices, df_map *seen,
                                 int32_t *firsts, int32_t *count) {
  for (int32_t i = 0; i < x->size; i++) {
    uint64_t key = identity_key(x, i);
    int32_t *first = df_map_get(seen, key);
    while (first && x->spec.dtype == DF_STRING &&
           !df_string_equal(string_at(x, i), string_at(x, *first))) {
      first = df_map_get(seen, ++key);
    }
    if (!first) {
      first = &firsts[(*count)++];
      *first = i;
      DF_TRY(df_map_put(seen, key, first));
    }
    df_tensor_set_int(indices, i, first - firsts);
  }
  return DF_OK;
}

static df_status unique_kernel(df_kernel *k) {
  const df_tensor *x = k->in[0];
  df_spec spec = df_spec_vector((df_dtype)k->attrs[0].i, x->size);
  DF_TRY(df_kernel_give(k, 1, df_tensor_new(&spec)));
  int32_t count = 0, *firsts = df_alloc((uint64_t)x->size * sizeof *firsts);
  if (!firsts) return df_error_code();
  df_map seen = {0};
  df_status status = number_elements(x, k->out[1], &seen, firsts, &count);
  df_map_free(&seen);
  spec = df_spec_vector(x->spec.dtype, count);
  if (status == DF_OK) status = df_kernel_give(k, 0, df_tensor_new(&spec));
  if (status == DF_OK) {
    for (int32_t i = 0; i < count; i++) df_move_element(k->out[0], i, x, firsts[i]);
    df_tensor_retain_elements(k->out[0]);
  }
  df_free(firsts);
  return status;
}

const df_op df_op_unique = {
    .name = "Unique",
    .label = "unique",
    .inputs = DF_ARGS(DF_ARG("x", "T", DF_TENSORS & ~DF_COMPLEX)),
    .outputs =
        DF_ARGS(DF_ARG("y", "T", DF_TENSORS & ~DF_COMPLEX), DF_ARG("idx", "out_idx", DF_INDICES)),
    .attrs = DF_ATTRS(DF_ATTR("out_idx", DF_ATTR_DTYPE, DF_INT32)),
    .storage = DF_OUTPUTS_OWN,
    .infer = unique_infer,
    .kernel = unique_kernel,
};

static df_spec coordinates_spec(int32_t count, int32_t rank) {
  return (df_spec){.dtype = DF_INT64, .rank = 2, .dims = {count, rank}};
}

static df_status where_infer(df_infer *c) {
  df_spec coordinates = coordinates_spec(DF_UNKNOWN, df_in(c, 0)->rank);
  return df_out(c, &coordinates);
}

static inline bool is_nonzero(const df_tensor *x, int32_t i) {
  return x->spec.dtype == DF_BOOL ? ((const uint8_t *)x->data)[i] : df_tensor_number(x, i) != 0;
}

static df_status where_kernel(df_kernel *k) {
  const df_tensor *x = k->in[0];
  int32_t count = 0, rank = x->spec.rank;
  for (int32_t i = 0; i < x->size; i++) count += is_nonzero(x, i);
  df_spec spec = coordinates_spec(count, rank);
  DF_TRY(df_kernel_give(k, 0, df_tensor_new(&spec)));
  int64_t *coordinates = k->out[0]->data;
  for (int32_t i = 0; i < x->size && rank > 0; i++) {
    if (!is_nonzero(x, i)) continue;
    int32_t rest = i;
    for (int axis = rank - 1; axis > 0; axis--) {
      coordinates[axis] = rest % x->spec.dims[axis];
      rest /= x->spec.dims[axis];
    }
    coordinates[0] = rest;
    coordinates += rank;
  }
  return DF_OK;
}

const df_op df_op_where = {
    .name = "Where",
    .label = "argWhere",
    .inputs = DF_ARGS(DF_ARG("input", "T", DF_PLAIN)),
    .outputs = DF_ARGS(DF_ARG_FIXED("index", DF_INT64)),
    .storage = DF_OUTPUTS_OWN,
    .infer = where_infer,
    .kernel = where_kernel,
    .grad = df_zero_grad,
};
