#include "ops/nn/sliding.h"

enum { MOST_AXES = 3 };

df_status df_sizes_in_layout(const df_spec *spec, int rank, const char *what, const char *layout,
                             df_spec *result) {
  *result = df_spec_of_rank(spec->dtype, rank);
  if (df_spec_refine(result, spec)) return DF_OK;
  return df_invalid("%s must have rank %d, %s, got %s", what, rank, layout, df_spec_text(spec));
}

// Reads a list that has `each` numbers for each of `rank` axes: `least` for the batch and the
// channels, and at least that for the axes between, which go to `inner`.
static df_status read_spatial(const df_tensor *list, const char *name, int rank, int each,
                              int least, int *inner) {
  int count = list ? list->size : 0;
  if (count != rank * each)
    return df_invalid("%s must have %d numbers, got %d", name, rank * each, count);
  for (int i = 0; i < count; i++) {
    int64_t item = df_tensor_int(list, i);
    if (item < least || item > INT32_MAX) {
      return df_invalid("%s must be from %d to %d, got %lld", name, least, INT32_MAX,
                        (long long)item);
    }
    if (i >= each && i < count - each) {
      inner[i - each] = (int)item;
    } else if (item != least) {
      return df_fail(DF_UNIMPLEMENTED, "%s must be %d for the batch and the channels, got %lld",
                     name, least, (long long)item);
    }
  }
  return DF_OK;
}

static df_status read_extent(const df_infer *c, const char *name, int axes, int *extent) {
  int at = df_attrs_find(c->op->attrs, name);
  for (int i = 0; i < axes; i++) extent[i] = 1;
  if (at < 0 || (!c->attrs[at].tensor && !c->op->attrs[at].required)) return DF_OK;
  return read_spatial(c->attrs[at].tensor, name, axes + 2, 1, 1, extent);
}

df_status df_sliding_pair(const df_infer *c, const char *name, int pair[2]) {
  return read_extent(c, name, 2, pair);
}

// Works out `output` and `before`. `pads` are the explicit ones, or zeros.
static df_status fit_axis(df_sliding_axis *s, bool same, const int pads[2], const char *side,
                          const df_spec *images) {
  s->output = DF_UNKNOWN;
  if (s->input == DF_UNKNOWN) return DF_OK;
  if (same) s->output = s->input == 0 ? 0 : (s->input - 1) / s->stride + 1;
  if (s->taps == DF_UNKNOWN) return DF_OK;

  int64_t extent = (int64_t)(s->taps - 1) * s->dilation + 1;
  int64_t padded = (int64_t)s->input + pads[0] + pads[1];
  if (same) {
    int64_t needed = (int64_t)(s->output - 1) * s->stride + extent;
    if (needed > padded) padded = needed;
  }
  if (padded > INT32_MAX || extent > INT32_MAX) {
    return df_invalid("the window or the padding is too large for the %s of %s", side,
                      df_spec_text(images));
  }
  s->before = same ? (int)(padded - s->input) / 2 : pads[0];
  if (same) return DF_OK;
  if (extent > padded) {
    return df_invalid("a window of %s %d does not fit in %s; use a smaller one, or more padding",
                      side, (int)extent, df_spec_text(images));
  }
  s->output = (int)(padded - extent) / s->stride + 1;
  return DF_OK;
}

df_status df_sliding_geometry(const df_infer *c, const df_spec *images, const int *taps,
                              df_sliding *window, df_spec *result) {
  static const char *const sides[MOST_AXES] = {"depth", "height", "width"};
  int axes = images->rank - 2;
  if (c->attrs[DF_SLIDING_FORMAT].i != 0) {
    return df_fail(DF_UNIMPLEMENTED, "data_format must be %s; transpose the images to %s",
                   axes == 2 ? "NHWC" : "NDHWC", axes == 2 ? DF_IMAGE_LAYOUT : DF_VOLUME_LAYOUT);
  }
  int strides[MOST_AXES], dilations[MOST_AXES], pads[2 * MOST_AXES] = {0};
  df_padding padding = (df_padding)c->attrs[DF_SLIDING_PADDING].i;
  DF_TRY(read_extent(c, "strides", axes, strides));
  DF_TRY(read_extent(c, "dilations", axes, dilations));
  if (padding == DF_PAD_EXPLICIT) {
    DF_TRY(read_spatial(c->attrs[DF_SLIDING_EXPLICIT_PADDINGS].tensor, "explicit_paddings",
                        images->rank, 2, 0, pads));
  }
  *window = (df_sliding){
      .batch = images->dims[0], .channels = df_spec_dim(images, -1), .z = DF_ONE_LAYER};
  *result = *images;
  df_sliding_axis *spans[MOST_AXES] = {&window->z, &window->y, &window->x};
  for (int i = 0, side = MOST_AXES - axes; side < MOST_AXES; i++, side++) {
    df_sliding_axis *span = spans[side];
    *span = (df_sliding_axis){.input = images->dims[1 + i],
                              .taps = taps[i],
                              .stride = strides[i],
                              .dilation = dilations[i]};
    DF_TRY(fit_axis(span, padding == DF_PAD_SAME, pads + 2 * i, sides[side], images));
    result->dims[1 + i] = span->output;
  }
  return DF_OK;
}

df_status df_require_shape(const df_infer *c, int input, df_spec *expected) {
  if (df_spec_refine(expected, df_in(c, input))) return DF_OK;
  return df_invalid("the other sizes call for %s as %s, got %s", df_spec_text(expected),
                    c->op->inputs[input].name, df_spec_text(df_in(c, input)));
}
