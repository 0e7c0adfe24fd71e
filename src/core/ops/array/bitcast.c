// The op that reads the bytes of a tensor as another dtype.
#include <string.h>

#include "ops/array/common.h"

#define WITH_ANY_BITS (DF_PLAIN & ~DF_ONLY(DF_BOOL))

// Wider elements take up the last axis, and narrower ones add one.
static df_status bitcast_infer(df_infer *c) {
  const df_spec *x = df_in(c, 0);
  df_spec out = df_spec_as(x, (df_dtype)c->attrs[0].i);
  if (!df_dtype_in(out.dtype, WITH_ANY_BITS)) {
    return df_invalid("cannot read %s as %s", df_spec_text(x), df_dtype_name(out.dtype));
  }
  int32_t from = (int32_t)df_dtype_size(x->dtype), to = (int32_t)df_dtype_size(out.dtype);
  if (out.rank == DF_UNKNOWN || from == to) return df_out(c, &out);
  if (from > to) {
    DF_TRY(df_spec_append(&out, from / to));
  } else if (out.rank > 0 && df_dim_refine(&out.dims[out.rank - 1], to / from)) {
    df_spec_remove(&out, out.rank - 1);
  } else {
    return df_invalid("to be read as %s, the last axis of %s must have size %d",
                      df_dtype_name(out.dtype), df_spec_text(x), to / from);
  }
  return df_out(c, &out);
}

static df_status bitcast_kernel(df_kernel *k) {
  memcpy(k->out[0]->data, k->in[0]->data, df_tensor_bytes(k->out[0]));
  return DF_OK;
}

const df_op df_op_bitcast = {
    .name = "Bitcast",
    .inputs = DF_ARGS(DF_ARG("input", "T", WITH_ANY_BITS)),
    .outputs = DF_ARGS(DF_ARG("output", "type", WITH_ANY_BITS)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("type", DF_ATTR_DTYPE)),
    .infer = bitcast_infer,
    .kernel = bitcast_kernel,
    .grad = df_zero_grad,
};
