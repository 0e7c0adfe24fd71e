// Ops that put a border around a tensor.
#include "ops/array/common.h"

// MirrorPad's modes. SYMMETRIC repeats the element at the edge, and REFLECT does not.
enum { REFLECT, SYMMETRIC };

static df_status infer_padded(df_infer *c, bool mirrored) {
  df_spec x = *df_in(c, 0);
  df_spec pairs = {.dtype = df_in(c, 1)->dtype, .rank = 2, .dims = {DF_UNKNOWN, 2}};
  if (!df_spec_refine(&pairs, df_in(c, 1))) {
    return df_invalid("paddings must be pairs of [before, after], got %s",
                      df_spec_text(df_in(c, 1)));
  }
  df_ints paddings;
  DF_TRY(df_in_per_axis(c, 1, 2, &x, &paddings));
  if (x.rank == DF_UNKNOWN) return df_out(c, &x);
  df_spec out = df_spec_scalar(x.dtype);
  for (int i = 0; i < x.rank; i++) {
    int64_t size = x.dims[i];
    for (int side = 0; side < 2; side++) {
      int64_t padding = paddings.items[2 * i + side];
      DF_TRY(df_require_count("a padding", padding));
      if (mirrored && x.dims[i] != DF_UNKNOWN && padding > 0 &&
          padding > x.dims[i] - (c->attrs[0].i == REFLECT)) {
        return df_invalid("axis %d of %s is too short to mirror %lld elements", i, df_spec_text(&x),
                          (long long)padding);
      }
      size = size == DF_UNKNOWN || padding == DF_UNKNOWN_INT ? DF_UNKNOWN : size + padding;
    }
    DF_TRY(df_spec_append(&out, size));
  }
  return df_out(c, &out);
}

// Writes the input into the output, and then the borders: `element`, or mirror images if it is
// NULL. They are done from the last axis to the first, so that each takes in the corners.
static df_status pad_with(df_kernel *k, const void *element) {
  const df_tensor *x = k->in[0];
  const df_window whole = df_window_of(k->out[0]);
  df_window done = whole;
  for (int i = 0; i < whole.rank; i++) {
    df_window_narrow(&done, i, (int32_t)df_tensor_int(k->in[1], 2 * i), x->spec.dims[i], 1);
  }
  df_window_write(&done, x->data);

  int32_t skip = !element && k->attrs[0].i == REFLECT;
  for (int axis = whole.rank - 1; axis >= 0; axis--) {
    df_window line = whole;
    for (int i = 0; i < axis; i++) {
      df_window_narrow(&line, i, (int32_t)df_tensor_int(k->in[1], 2 * i), x->spec.dims[i], 1);
    }
    int32_t first = (int32_t)df_tensor_int(k->in[1], 2 * axis);
    int32_t end = first + x->spec.dims[axis];
    for (int after = 0; after < 2; after++) {
      int32_t count = after ? whole.axes[axis].size - end : first;
      if (count == 0) continue;
      df_window border = line;
      df_window_narrow(&border, axis, after ? end : 0, count, 1);
      if (element) {
        df_window_fill(&border, element);
      } else {
        df_window image = line;
        df_window_narrow(&image, axis, after ? end - 1 - skip : first + count - 1 + skip, count,
                         -1);
        df_window_copy(&border, &image);
      }
    }
  }
  df_tensor_retain_elements(k->out[0]);
  return DF_OK;
}

static df_status pad_infer(df_infer *c) {
  if (c->input_count == 3) DF_TRY(df_require_rank(c, 2, 0, 0));
  return infer_padded(c, false);
}

static df_status pad_kernel(df_kernel *k) {
  const int64_t zero = 0;
  return pad_with(k, k->input_count == 3 ? k->in[2]->data : &zero);
}

static df_value pad_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value shape = df_shape(b, df_input(node, 0));
  df_value paddings = df_cast(b, df_input(node, 1), DF_INT32);
  if (input == 0) {
    df_value before = df_apply(b, "GatherV2", paddings, df_int(b, 0), df_int(b, 1));
    return df_apply(b, "Slice", upstream, before, shape);
  }
  df_value inside = df_apply(b, "Fill", shape, df_scalar(b, DF_BOOL, true));
  df_value zero = df_scalar_like(b, upstream, 0);
  return df_sum_all(b, df_where(b, df_apply(b, "Pad", inside, paddings), zero, upstream));
}

#define PADDED DF_ARG("input", "T", DF_TENSORS), DF_ARG("paddings", "Tpaddings", DF_INDICES)

const df_op df_op_pad = {
    .name = "Pad",
    .label = "pad",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(PADDED),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .moves = 1,
    .infer = pad_infer,
    .kernel = pad_kernel,
    .grad = pad_grad,
};

const df_op df_op_pad_v2 = {
    .name = "PadV2",
    .label = "pad",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(PADDED, DF_ARG("constant_values", "T", DF_TENSORS)),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .moves = 1 | 1 << 2,
    .infer = pad_infer,
    .kernel = pad_kernel,
    .grad = pad_grad,
};

static df_status mirror_pad_infer(df_infer *c) { return infer_padded(c, true); }

static df_status mirror_pad_kernel(df_kernel *k) { return pad_with(k, NULL); }

static df_value mirror_pad_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)input;
  return df_grad_by_positions(b, node, upstream);
}

const df_op df_op_mirror_pad = {
    .name = "MirrorPad",
    .label = "pad",
    .kind = DF_OP_MOVEMENT,
    .inputs = DF_ARGS(PADDED),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR_ONE_OF("mode", "REFLECT|SYMMETRIC")),
    .moves = 1,
    .infer = mirror_pad_infer,
    .kernel = mirror_pad_kernel,
    .grad = mirror_pad_grad,
};
