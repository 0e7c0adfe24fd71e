// The attributes that describe a sliding window, as convolution and pooling ops share them. Nothing
// here owns a pointer.
#ifndef DF_OPS_NN_SLIDING_H
#define DF_OPS_NN_SLIDING_H

#include "graph/infer.h"
#include "kernels/sliding.h"

typedef enum df_padding { DF_PAD_VALID, DF_PAD_SAME, DF_PAD_EXPLICIT } df_padding;

// The first attributes of such an op. Only with the second set can the padding be explicit.
enum { DF_SLIDING_STRIDES, DF_SLIDING_FORMAT, DF_SLIDING_PADDING, DF_SLIDING_EXPLICIT_PADDINGS };
#define DF_SLIDING_ATTRS_WITH(formats, paddings)                                       \
  DF_ATTR_REQUIRED("strides", DF_ATTR_INTS), DF_ATTR_ONE_OF("data_format", formats), { \
    .name = "padding", .kind = DF_ATTR_CHOICE, .required = true, .choices = (paddings) \
  }
#define DF_SLIDING_ATTRS DF_SLIDING_ATTRS_WITH("NHWC|NCHW", "VALID|SAME")
#define DF_VOLUME_ATTRS DF_SLIDING_ATTRS_WITH("NDHWC|NCDHW", "VALID|SAME")
#define DF_PADDED_SLIDING_ATTRS                              \
  DF_SLIDING_ATTRS_WITH("NHWC|NCHW", "VALID|SAME|EXPLICIT"), \
      DF_ATTR("explicit_paddings", DF_ATTR_INTS, 0)

// `spec` as `rank` sizes, known or not. Fails if it has another rank; `what` is for that message.
df_status df_sizes_in_layout(const df_spec *spec, int rank, const char *what, const char *layout,
                             df_spec *result);
static inline df_status df_four_sizes(const df_spec *spec, const char *what, const char *layout,
                                      df_spec *result) {
  return df_sizes_in_layout(spec, 4, what, layout, result);
}
#define DF_VOLUME_LAYOUT "[batch, depth, height, width, channels]"
#define DF_IMAGE_LAYOUT "[batch, height, width, channels]"

// Reads the attribute `name`, [1, down, across, 1], into `pair`. Without it, both are 1.
df_status df_sliding_pair(const df_infer *c, const char *name, int pair[2]);

// Works out the geometry of a window of `taps` over `images`, which have rank 4 or 5, and gives the
// spec of the result with as many channels. `window` is of use only if every size is known.
df_status df_sliding_geometry(const df_infer *c, const df_spec *images, const int *taps,
                              df_sliding *window, df_spec *result);

// Fails unless input `input` can have the shape of `expected`, which gains what it knows.
df_status df_require_shape(const df_infer *c, int input, df_spec *expected);

// The ops that can take in a Pad of their images. The last two are the compiler's own: they have
// the attributes of MaxPool, and count the padding as zeros.
extern const df_op df_op_conv2d, df_op_depthwise, df_op_max_pool, df_op_avg_pool,
    df_max_pool_of_padded, df_avg_pool_of_padded;

#endif
