// Quantised weights: making them, multiplying by them and gathering their rows. They are two
// tensors, the codes and the scales of kernels/quantized.h. TensorFlow has no such ops, and they
// are saved as some that decode the weights.
#include "kernels/quantized.h"

#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "graph/expr.h"
#include "graph/kernel.h"

enum { DTYPE, COLUMNS, TRANSPOSE };
enum { BLOCK = DF_QUANTIZED_BLOCK };

#define DTYPE_ATTR DF_ATTR_ONE_OF("dtype", "int4|int8|float16")
#define COLUMNS_ATTR DF_ATTR_REQUIRED("columns", DF_ATTR_INT)
#define WEIGHTS DF_ARG_FIXED("codes", DF_UINT8), DF_ARG_FIXED("scales", DF_FLOAT32)

static int bits_of(const df_attr *attrs) { return 4 << attrs[DTYPE].i; }

// The specs of the codes and of the scales.
static void storage_of(int bits, int32_t rows, int32_t columns, df_spec specs[2]) {
  int32_t panels = df_quantized_panels(columns);
  specs[0] = (df_spec){.dtype = DF_UINT8, .rank = 3, .dims = {panels, rows, df_block_bytes(bits)}};
  specs[1] = (df_spec){.dtype = DF_FLOAT32, .rank = bits == 16 ? 0 : 2, .dims = {panels, rows}};
}

static df_quantized weights_of(const df_kernel *k, df_tensor *const *stored, int64_t columns) {
  return (df_quantized){bits_of(k->attrs), stored[0]->spec.dims[1], (int)columns, stored[0]->data,
                        stored[1]->data};
}

static df_status quantize_infer(df_infer *c) {
  const df_spec *weights = df_in(c, 0);
  if (weights->rank != 2 || df_spec_size(weights) <= 0) {
    return df_invalid("needs a matrix with some elements, got %s", df_spec_text(weights));
  }
  df_spec specs[2];
  storage_of(bits_of(c->attrs), weights->dims[0], weights->dims[1], specs);
  DF_TRY(df_out(c, &specs[0]));
  return df_out(c, &specs[1]);
}

// The codes have one more step below their zero than above it. The sign of the scale gives that to
// the side of the block that reaches further.
static float encode_integers(int bits, const float *weights, uint8_t *codes) {
  float least = 0, most = 0, zero = (float)(1 << (bits - 1));
  for (int i = 0; i < BLOCK; i++) {
    if (weights[i] < least) least = weights[i];
    if (weights[i] > most) most = weights[i];
  }
  float step = fmaxf(fmaxf(most, -least) / zero, fminf(most, -least) / (zero - 1));
  // A subnormal step may have been rounded far down.
  if (step < 0x1p-126f) step = most > least ? step + 0x1p-149f : 0;
  float scale = most > -least ? -step : step;
  for (int i = 0; i < BLOCK; i++) {
    int code = (int)(zero + (step > 0 ? rintf(weights[i] / scale) : 0));
    if (bits == 8 && i % 2 == 1) code ^= 128;
    codes[i * bits / 8] |= (uint8_t)(code << (i * bits % 8));
  }
  return scale;
}

static void encode_halves(const float *weights, float scale, uint8_t *codes) {
  for (int i = 0; i < BLOCK; i++) {
    float rebiased = weights[i] / scale * 0x1p-112f;
    uint32_t bits;
    memcpy(&bits, &rebiased, sizeof bits);
    uint32_t nearest = (bits + 0xfff + (bits >> 13 & 1)) >> 13;
    uint16_t half = (uint16_t)((bits >> 16 & 0x8000) | (nearest & 0x7fff));
    memcpy(codes + 2 * i, &half, sizeof half);
  }
}

static df_status quantize_kernel(df_kernel *k) {
  const float *weights = k->in[0]->data;
  df_quantized w = weights_of(k, k->out, k->in[0]->spec.dims[1]);
  float largest = 0;
  for (int i = 0; i < k->in[0]->size; i++) {
    if (fabsf(weights[i]) <= largest) continue;
    largest = fabsf(weights[i]);
    if (largest < 1e38f) continue;
    return df_invalid("the weight at [%d,%d] is NaN, infinite or beyond 1e38, which no code holds",
                      i / w.columns, i % w.columns);
  }
  // This puts the largest at the top of float16's range, which keeps small ones normal.
  float scale = 0x1p-100f;
  while (largest > 65504 * scale) scale *= 2;
  *w.scales = scale;
  memset(w.codes, 0, df_tensor_bytes(k->out[0]));
  for (int row = 0; row < w.rows; row++) {
    for (int left = 0; left < w.columns; left += BLOCK) {
      float padded[BLOCK];
      const float *from = weights + row * w.columns + left;
      for (int i = 0; i < BLOCK; i++) padded[i] = left + i < w.columns ? from[i] : 0;
      int block = left / BLOCK * w.rows + row;
      uint8_t *codes = w.codes + block * df_block_bytes(w.bits);
      if (w.bits == 16) {
        encode_halves(padded, scale, codes);
      } else {
        w.scales[block] = encode_integers(w.bits, padded, codes);
      }
    }
  }
  return DF_OK;
}

const df_op df_op_quantize = {
    .name = "_Quantize",
    .label = "quantize",
    .inputs = DF_ARGS(DF_ARG_FIXED("weights", DF_FLOAT32)),
    .outputs = DF_ARGS(WEIGHTS),
    .attrs = DF_ATTRS(DTYPE_ATTR),
    .infer = quantize_infer,
    .kernel = quantize_kernel,
    .grad = df_zero_grad,
};

// The spec of the matrix that inputs 1 and 2 stand for.
static df_status in_weights(const df_infer *c, df_spec *matrix) {
  const df_spec *codes = df_in(c, 1), *scales = df_in(c, 2);
  int64_t columns = c->attrs[COLUMNS].i;
  int32_t rows = codes->rank == 3 ? codes->dims[1] : DF_UNKNOWN;
  *matrix = (df_spec){.dtype = DF_FLOAT32, .rank = 2, .dims = {rows, (int32_t)columns}};
  if (rows != 0 && columns > 0 && columns <= INT32_MAX) {
    df_spec specs[2];
    storage_of(bits_of(c->attrs), rows, (int32_t)columns, specs);
    if (df_spec_compatible(codes, &specs[0]) && df_spec_compatible(scales, &specs[1])) return DF_OK;
  }
  return df_invalid("%s and %s are not the codes and scales of %lld columns", df_spec_text(codes),
                    df_spec_text(scales), (long long)columns);
}

static df_status product_infer(df_infer *c) {
  df_spec matrix, product = *df_in(c, 0);
  DF_TRY(in_weights(c, &matrix));
  DF_TRY(df_require_rank(c, 0, 1, DF_MAX_RANK));
  if (product.rank == DF_UNKNOWN) return df_out(c, &product);
  bool transposed = c->attrs[TRANSPOSE].i;
  if (!df_dim_refine(&product.dims[product.rank - 1], matrix.dims[transposed])) {
    return df_invalid("inner sizes differ, %s and quantized %s%s", df_spec_text(df_in(c, 0)),
                      df_spec_text(&matrix), transposed ? " transposed" : "");
  }
  product.dims[product.rank - 1] = matrix.dims[!transposed];
  return df_out(c, &product);
}

typedef struct shared_product {
  df_quantized_product product;
  float *scratch;
} shared_product;

static void multiply_part(void *context, int part, int parts) {
  const shared_product *s = context;
  df_quantized_multiply(&s->product, part, parts, s->scratch + part * DF_QUANTIZED_SCRATCH);
}

static df_status product_kernel(df_kernel *k) {
  const df_tensor *x = k->in[0];
  int m = x->size / df_spec_dim(&x->spec, -1);
  if (m == 0) return DF_OK;
  df_quantized w = weights_of(k, k->in + 1, k->attrs[COLUMNS].i);
  int parts = df_parallel_parts((int64_t)w.rows * w.columns * (m + 1) / 20);
  shared_product s = {{w, k->attrs[TRANSPOSE].i, m, x->data, k->out[0]->data},
                      df_alloc((uint64_t)parts * DF_QUANTIZED_SCRATCH * sizeof(float))};
  if (!s.scratch) return df_error_code();
  df_parallel_for(parts, multiply_part, &s);
  df_free(s.scratch);
  return DF_OK;
}

// The weights are constants.
static df_value product_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  if (input != 0) return DF_NO_VALUE;
  df_attr attrs[] = {node->attrs[DTYPE], node->attrs[COLUMNS], {.i = !node->attrs[TRANSPOSE].i}};
  df_value inputs[] = {upstream, df_input(node, 1), df_input(node, 2)};
  return df_result(df_add_node(b, node->op, attrs, 3, inputs, NULL), 0);
}

const df_op df_op_quantized_matmul = {
    .name = "_QuantizedMatMul",
    .label = "matmul",
    .kind = DF_OP_ROWWISE,
    .inputs = DF_ARGS(DF_ARG_FIXED("x", DF_FLOAT32), WEIGHTS),
    .outputs = DF_ARGS(DF_ARG_FIXED("output", DF_FLOAT32)),
    .attrs = DF_ATTRS(DTYPE_ATTR, COLUMNS_ATTR, DF_ATTR("transpose_b", DF_ATTR_BOOL, false)),
    .infer = product_infer,
    .kernel = product_kernel,
    .grad = product_grad,
};

static df_status gather_infer(df_infer *c) {
  df_spec matrix, rows = *df_in(c, 0);
  DF_TRY(in_weights(c, &matrix));
  rows.dtype = DF_FLOAT32;
  if (rows.rank != DF_UNKNOWN) DF_TRY(df_spec_append(&rows, matrix.dims[1]));
  return df_out(c, &rows);
}

static df_status gather_kernel(df_kernel *k) {
  df_quantized w = weights_of(k, k->in + 1, k->attrs[COLUMNS].i);
  int whole = w.columns - w.columns % BLOCK;
  for (int i = 0; i < k->in[0]->size; i++) {
    int64_t row = df_tensor_int(k->in[0], i);
    if (row < 0 || row >= w.rows) {
      return df_invalid("index %lld is out of range for %d rows", (long long)row, w.rows);
    }
    float *to = (float *)k->out[0]->data + i * w.columns, last[BLOCK];
    df_dequantize(&w, (int)row, 0, whole, to);
    df_dequantize(&w, (int)row, whole, w.columns - whole, last);
    memcpy(to + whole, last, sizeof(float) * (size_t)(w.columns - whole));
  }
  return DF_OK;
}

const df_op df_op_quantized_gather = {
    .name = "_QuantizedGather",
    .label = "gather",
    .inputs = DF_ARGS(DF_ARG("indices", "Tindices", DF_INDICES), WEIGHTS),
    .outputs = DF_ARGS(DF_ARG_FIXED("output", DF_FLOAT32)),
    .attrs = DF_ATTRS(DTYPE_ATTR, COLUMNS_ATTR),
    .infer = gather_infer,
    .kernel = gather_kernel,
    .grad = df_zero_grad,
};
