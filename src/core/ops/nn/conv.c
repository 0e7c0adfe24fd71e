// Convolutions, plain, depthwise and of volumes. Each comes as three ops, which make the output,
// the input's gradient and the filter's gradient from the other two (see kernels/conv/conv.h).
// Their inputs are in the order of df_conv_role, with a shape in the place of the input or filter
// that is to be made.
#include "kernels/conv/conv.h"

#include <string.h>

#include "graph/expr.h"
#include "graph/kernel.h"
#include "ops/nn/sliding.h"
#include "value/pack.h"

extern const df_op df_op_conv2d_backprop_input, df_op_conv2d_backprop_filter,
    df_op_depthwise_backprop_input, df_op_depthwise_backprop_filter, df_op_conv3d_backprop_input,
    df_op_conv3d_backprop_filter, df_op_conv3d;

typedef enum family { PLAIN, DEPTHWISE, VOLUME } family;

static const df_op *const families[][3] = {
    {&df_op_conv2d_backprop_input, &df_op_conv2d_backprop_filter, &df_op_conv2d},
    {&df_op_depthwise_backprop_input, &df_op_depthwise_backprop_filter, &df_op_depthwise},
    {&df_op_conv3d_backprop_input, &df_op_conv3d_backprop_filter, &df_op_conv3d}};

static const char *const filter_layouts[] = {"[height, width, in, out]",
                                             "[height, width, channels, multiplier]",
                                             "[depth, height, width, in, out]"};

typedef struct kind {
  family family;
  df_conv_role makes;
} kind;

static kind kind_of(const df_op *op) {
  int i = 0;
  while (families[i / 3][i % 3] != op) i++;
  return (kind){(family)(i / 3), (df_conv_role)(i % 3)};
}

// Works out the groups and the output channels, as far as they are known.
static df_status match_channels(bool depthwise, const df_spec *input, const df_spec *filter,
                                df_conv *conv) {
  int32_t channels = df_spec_dim(input, -1);
  int32_t inputs = df_spec_dim(filter, -2), outputs = df_spec_dim(filter, -1);
  bool fits = true;
  conv->output_channels = outputs;
  if (depthwise) {
    fits = df_dim_refine(&inputs, channels);
    int64_t product =
        inputs == DF_UNKNOWN || outputs == DF_UNKNOWN ? DF_UNKNOWN : (int64_t)inputs * outputs;
    if (product > INT32_MAX) return df_invalid("the filter is too large, %s", df_spec_text(filter));
    conv->groups = inputs;
    conv->output_channels = (int)product;
  } else if (channels != DF_UNKNOWN && inputs != DF_UNKNOWN) {
    conv->groups = channels / inputs;
    fits = channels > 0 && channels % inputs == 0 &&
           (outputs == DF_UNKNOWN || outputs % conv->groups == 0);
  }
  if (fits) return DF_OK;
  return df_invalid("the input %s has %d channels, but the filter %s takes %d", df_spec_text(input),
                    channels, df_spec_text(filter), inputs);
}

// Finds the specs of the three arrays, by role, and checks them against each other.
static df_status plan(df_infer *c, df_conv *conv, df_spec specs[3]) {
  kind op = kind_of(c->op);
  int rank = op.family == VOLUME ? 5 : 4;
  df_spec given[2] = {*df_in(c, 0), *df_in(c, 1)};
  if (op.makes != DF_CONV_OUTPUT) {
    DF_TRY(df_require_rank(c, DF_CONV_OUTPUT, rank, rank));
    DF_TRY(df_in_shape(c, op.makes, df_in(c, DF_CONV_OUTPUT)->dtype, &given[op.makes]));
  }
  df_spec *input = &specs[DF_CONV_INPUT], *filter = &specs[DF_CONV_FILTER],
          *output = &specs[DF_CONV_OUTPUT];
  DF_TRY(df_sizes_in_layout(&given[1], rank, "the filter", filter_layouts[op.family], filter));
  if (op.makes == DF_CONV_INPUT && op.family == PLAIN && given[0].rank == 2) {
    // Just the height and the width were given.
    given[0] = (df_spec){.dtype = given[0].dtype,
                         .rank = 4,
                         .dims = {df_spec_dim(df_in(c, DF_CONV_OUTPUT), 0), given[0].dims[0],
                                  given[0].dims[1], filter->dims[2]}};
  }
  DF_TRY(df_sizes_in_layout(&given[0], rank, "the input",
                            rank == 4 ? DF_IMAGE_LAYOUT : DF_VOLUME_LAYOUT, input));
  for (int i = 0; i < rank; i++) {
    if (filter->dims[i] == 0) return df_invalid("the filter is empty, %s", df_spec_text(filter));
  }
  conv->wanted = op.makes;
  DF_TRY(match_channels(op.family == DEPTHWISE, input, filter, conv));
  DF_TRY(df_sliding_geometry(c, input, filter->dims, &conv->window, output));
  output->dims[rank - 1] = conv->output_channels;
  if (op.makes != DF_CONV_OUTPUT) DF_TRY(df_require_shape(c, DF_CONV_OUTPUT, output));
  input->dims[0] = output->dims[0];
  return DF_OK;
}

static df_status conv_infer(df_infer *c) {
  df_conv conv;
  df_spec specs[3];
  DF_TRY(plan(c, &conv, specs));
  return df_out(c, &specs[conv.wanted]);
}

_Static_assert(sizeof(df_conv_packing) <= sizeof((df_layout){0}.sizes),
               "a packing is a layout's sizes");

static void fill_pack(const df_layout *layout, const void *filter, void *packed) {
  df_conv_packing packing;
  memcpy(&packing, layout->sizes, sizeof packing);
  df_conv_pack(&packing, filter, packed);
}

static df_pack *pack_for(const df_conv *conv, const df_tensor *filter) {
  df_conv_packing packing;
  if (!df_conv_packing_of(conv, &packing)) return NULL;
  df_layout layout = {.fill = fill_pack};
  memcpy(layout.sizes, &packing, sizeof packing);
  return df_pack_of(filter, &layout, df_conv_packed_bytes(&packing));
}

static df_status conv_kernel(df_kernel *k) {
  df_infer inputs = df_kernel_inputs(k);
  df_conv conv;
  df_spec specs[3];
  DF_TRY(plan(&inputs, &conv, specs));
  conv.epilogue = k->epilogue;
  void *data[3];
  for (int i = 0; i < 3; i++) data[i] = (i == (int)conv.wanted ? k->out[0] : k->in[i])->data;
  df_dtype dtype = k->out[0]->spec.dtype;
  if (dtype != DF_FLOAT32) {
    return (dtype == DF_FLOAT64 ? df_conv_f64 : df_conv_i32)(&conv, data[0], data[1], data[2]);
  }
  df_pack *pack = pack_for(&conv, k->in[DF_CONV_FILTER]);
  conv.packed = df_pack_data(pack);
  df_status status = df_conv_f32(&conv, data[0], data[1], data[2]);
  df_release(pack);
  return status;
}

// The upstream gradient takes the role that the op made, and a sibling makes the one asked for.
static df_value conv_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  kind op = kind_of(node->op);
  df_value operands[3];
  for (int i = 0; i < 3; i++) operands[i] = i == (int)op.makes ? upstream : df_input(node, i);
  if (input != DF_CONV_OUTPUT) operands[input] = df_shape(b, operands[input]);
  const char *sibling = families[op.family][input]->name;
  return df_result(df_build(b, sibling, node, NULL, input == DF_CONV_OUTPUT ? 2 : 3, operands), 0);
}

static const df_attr_def plain_attrs[] = {DF_PADDED_SLIDING_ATTRS,
                                          DF_ATTR("dilations", DF_ATTR_INTS, 0),
                                          DF_ATTR("use_cudnn_on_gpu", DF_ATTR_BOOL, true),
                                          {0}};
static const df_attr_def depthwise_attrs[] = {
    DF_PADDED_SLIDING_ATTRS, DF_ATTR("dilations", DF_ATTR_INTS, 0), {0}};
static const df_attr_def volume_attrs[] = {
    DF_VOLUME_ATTRS, DF_ATTR("dilations", DF_ATTR_INTS, 0), {0}};

#define TO_OUTPUT(dtypes) DF_ARGS(DF_ARG("input", "T", dtypes), DF_ARG("filter", "T", dtypes))
#define TO_INPUT(dtypes)                                                        \
  DF_ARGS(DF_ARG_FIXED("input_sizes", DF_INT32), DF_ARG("filter", "T", dtypes), \
          DF_ARG("out_backprop", "T", dtypes))
#define TO_VOLUME(dtypes)                                                             \
  DF_ARGS(DF_ARG("input_sizes", "Tshape", DF_INDICES), DF_ARG("filter", "T", dtypes), \
          DF_ARG("out_backprop", "T", dtypes))
#define TO_FILTER(dtypes)                                                       \
  DF_ARGS(DF_ARG("input", "T", dtypes), DF_ARG_FIXED("filter_sizes", DF_INT32), \
          DF_ARG("out_backprop", "T", dtypes))

#define CONVOLUTION(name_, label_, inputs_, dtypes, ...)                                           \
  {                                                                                                \
    .name = (name_), .label = (label_), .kind = DF_OP_CONVOLUTION, .inputs = inputs_(dtypes),      \
    .outputs = DF_ARGS(DF_ARG("output", "T", dtypes)), .infer = conv_infer, .kernel = conv_kernel, \
    .grad = conv_grad, __VA_ARGS__                                                                 \
  }

enum { FLOATS_OR_INT32 = DF_FLOATS | DF_ONLY(DF_INT32) };

const df_op df_op_conv2d = CONVOLUTION("Conv2D", "conv2d", TO_OUTPUT, FLOATS_OR_INT32,
                                       .attrs = plain_attrs, .takes_epilogue = true);
const df_op df_op_conv2d_backprop_input = CONVOLUTION(
    "Conv2DBackpropInput", "conv2dTranspose", TO_INPUT, FLOATS_OR_INT32, .attrs = plain_attrs);
const df_op df_op_conv2d_backprop_filter =
    CONVOLUTION("Conv2DBackpropFilter", NULL, TO_FILTER, DF_FLOATS, .attrs = plain_attrs);

const df_op df_op_depthwise =
    CONVOLUTION("DepthwiseConv2dNative", "depthwiseConv2d", TO_OUTPUT, DF_FLOATS,
                .attrs = depthwise_attrs, .takes_epilogue = true);
const df_op df_op_depthwise_backprop_input = CONVOLUTION(
    "DepthwiseConv2dNativeBackpropInput", NULL, TO_INPUT, DF_FLOATS, .attrs = depthwise_attrs);
const df_op df_op_depthwise_backprop_filter = CONVOLUTION(
    "DepthwiseConv2dNativeBackpropFilter", NULL, TO_FILTER, DF_FLOATS, .attrs = depthwise_attrs);

const df_op df_op_conv3d =
    CONVOLUTION("Conv3D", "conv3d", TO_OUTPUT, DF_FLOATS, .attrs = volume_attrs);
const df_op df_op_conv3d_backprop_input = CONVOLUTION("Conv3DBackpropInputV2", "conv3dTranspose",
                                                      TO_VOLUME, DF_FLOATS, .attrs = volume_attrs);
const df_op df_op_conv3d_backprop_filter =
    CONVOLUTION("Conv3DBackpropFilterV2", NULL, TO_FILTER, DF_FLOATS, .attrs = volume_attrs);
