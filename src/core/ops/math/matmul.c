// Matrix products. MatMul is BatchMatMulV2 without batch dimensions, and they share every rule.
// They differ in one way: BatchMatMulV2 conjugates the complex operands that it transposes.
#include "ops/math/matmul.h"

#include "base/alloc.h"
#include "base/parallel.h"
#include "graph/expr.h"
#include "graph/kernel.h"
#include "kernels/gemm.h"
#include "value/pack.h"

enum { TRANSPOSE_A, TRANSPOSE_B };
enum { FACTORS = DF_SIGNED | DF_COMPLEX };

// The number of rows or columns of an operand, once it is transposed.
static int32_t rows_of(const df_spec *matrix, bool transposed) {
  return df_spec_dim(matrix, transposed ? -1 : -2);
}

static int32_t columns_of(const df_spec *matrix, bool transposed) {
  return rows_of(matrix, !transposed);
}

df_spec df_batch_of(const df_spec *matrices) {
  df_spec batch = *matrices;
  if (batch.rank != DF_UNKNOWN) batch.rank -= 2;
  return batch;
}

static df_status infer_product(df_infer *c, df_spec batch) {
  const df_spec *a = df_in(c, 0), *b = df_in(c, 1);
  bool transpose_a = c->attrs[TRANSPOSE_A].i, transpose_b = c->attrs[TRANSPOSE_B].i;
  int32_t inner = columns_of(a, transpose_a);
  if (!df_dim_refine(&inner, rows_of(b, transpose_b))) {
    return df_invalid("inner sizes differ, %s%s and %s%s", df_spec_text(a),
                      transpose_a ? " transposed" : "", df_spec_text(b),
                      transpose_b ? " transposed" : "");
  }
  if (batch.rank != DF_UNKNOWN) {
    DF_TRY(df_spec_append(&batch, rows_of(a, transpose_a)));
    DF_TRY(df_spec_append(&batch, columns_of(b, transpose_b)));
  }
  return df_out(c, &batch);
}

static df_status matmul_infer(df_infer *c) {
  for (int i = 0; i < 2; i++) DF_TRY(df_require_rank(c, i, 2, 2));
  return infer_product(c, df_spec_scalar(df_in(c, 0)->dtype));
}

df_status df_broadcast_batches(const df_infer *c, df_spec *batch) {
  for (int i = 0; i < 2; i++) DF_TRY(df_require_rank(c, i, 2, DF_MAX_RANK));
  df_spec a = df_batch_of(df_in(c, 0)), b = df_batch_of(df_in(c, 1));
  if (df_spec_broadcast(&a, &b, batch) != DF_OK) {
    return df_invalid("batch sizes do not broadcast, %s and %s", df_spec_text(df_in(c, 0)),
                      df_spec_text(df_in(c, 1)));
  }
  return DF_OK;
}

static df_status batch_matmul_infer(df_infer *c) {
  df_spec batch;
  DF_TRY(df_broadcast_batches(c, &batch));
  return infer_product(c, batch);
}

void *df_matrix_for(const df_tensor *operand, const df_spec *product, int index) {
  const df_spec *spec = &operand->spec;
  int offset = 0, stride = df_spec_dim(spec, -1) * df_spec_dim(spec, -2);
  // Most operands are not broadcast, and need no divisions.
  bool fills = spec->rank == product->rank;
  for (int i = 0; fills && i < spec->rank - 2; i++) fills = spec->dims[i] == product->dims[i];
  if (fills) offset = index * stride;
  for (int axis = -3; !fills && axis >= -spec->rank; axis--) {
    int32_t size = df_spec_dim(spec, axis), all = df_spec_dim(product, axis);
    if (size > 1) offset += index % all * stride;
    index /= all;
    stride *= size;
  }
  return (char *)operand->data + offset * df_dtype_size(spec->dtype);
}

typedef struct products {
  const df_tensor *a, *b, *c;
  df_gemm g;
  int count;
  char *scratch;
  uint64_t scratch_bytes;  // for each part
} products;

// A thread takes whole matrices if there are enough for all, and otherwise a piece of each.
static void multiply_part(void *context, int part, int parts) {
  const products *p = context;
  df_gemm g = p->g;
  df_dtype dtype = p->c->spec.dtype;
  size_t width = df_dtype_size(dtype);
  int first = 0, end = p->count, row = 0;
  bool is_tiled = df_dtype_in(dtype, DF_FLOATS);
  bool can_divide = is_tiled || (!g.transpose_a && dtype != DF_COMPLEX64);
  if (parts > 1 && (end % parts == 0 || end > 4 * parts || !can_divide)) {
    first = df_part_start(p->count, 1, part, parts);
    end = df_part_start(p->count, 1, part + 1, parts);
  } else if (is_tiled) {
    g.part = part;
    g.parts = parts;
  } else {
    row = df_part_start(g.m, 1, part, parts);
    g.m = df_part_start(g.m, 1, part + 1, parts) - row;
  }
  void *scratch = p->scratch ? p->scratch + part * p->scratch_bytes : NULL;
  for (int i = first; i < end; i++) {
    const void *x = (const char *)df_matrix_for(p->a, &p->c->spec, i) + row * g.k * width;
    const void *y = df_matrix_for(p->b, &p->c->spec, i);
    void *product = (char *)p->c->data + (i * p->g.m + row) * g.n * width;
    switch (dtype) {
      case DF_FLOAT32: df_gemm_f32(&g, x, y, product, scratch); break;
      case DF_COMPLEX64: df_gemm_c64(&g, x, y, product, scratch); break;
      case DF_FLOAT64: df_gemm_f64(&g, x, y, product, scratch); break;
      case DF_INT32: df_gemm_i32(&g, x, y, product); break;
      default: df_gemm_i64(&g, x, y, product);
    }
  }
}

static void fill_panels(const df_layout *layout, const void *elements, void *packed) {
  const int32_t *sizes = layout->sizes;
  df_gemm_f32_pack(&(df_gemm){.k = sizes[0], .n = sizes[1], .transpose_b = sizes[2]}, elements,
                   packed);
}

// NULL unless `b` is one float32 matrix of weights.
static df_pack *panels_of(const df_tensor *b, const df_gemm *g) {
  if (b->spec.dtype != DF_FLOAT32 || b->size != g->k * g->n) return NULL;
  uint64_t bytes = df_gemm_f32_packed_bytes(g);
  df_layout layout = {fill_panels, {g->k, g->n, g->transpose_b}};
  return bytes > 0 ? df_pack_of(b, &layout, bytes) : NULL;
}

static df_status matmul_kernel(df_kernel *k) {
  const df_tensor *a = k->in[0], *b = k->in[1], *c = k->out[0];
  if (c->size == 0) return DF_OK;
  df_gemm g = {.m = df_spec_dim(&c->spec, -2),
               .k = columns_of(&a->spec, k->attrs[TRANSPOSE_A].i),
               .n = df_spec_dim(&c->spec, -1),
               .transpose_a = k->attrs[TRANSPOSE_A].i,
               .transpose_b = k->attrs[TRANSPOSE_B].i,
               .adjoint = k->op->infer == batch_matmul_infer,
               .epilogue = k->epilogue};
  // Matrices that all meet the same B are one tall matrix.
  if (!g.transpose_a && b->size == g.k * g.n) g.m = c->size / g.n;

  bool is_tiled = c->spec.dtype == DF_FLOAT32;
  products p = {a, b, c, g, c->size / (g.m * g.n), NULL, is_tiled ? df_gemm_f32_scratch(&g) : 0};
  // With few rows or columns, reading the operands is most of the work.
  int64_t reading = ((int64_t)a->size + b->size) / 8 + 20 * (int64_t)p.count;
  int parts = df_parallel_parts((int64_t)c->size * g.k / (is_tiled ? 20 : 2) + reading);
  if (c->spec.dtype == DF_FLOAT64) p.scratch_bytes = df_gemm_f64_scratch(&g);
  if (c->spec.dtype == DF_COMPLEX64) {
    p.scratch_bytes = df_gemm_c64_scratch(&g) + DF_ALIGNMENT;
    if (parts > p.count) parts = p.count;
  }
  if (p.scratch_bytes > 0) p.scratch = df_alloc((uint64_t)parts * p.scratch_bytes);
  if (p.scratch_bytes > 0 && !p.scratch) return df_error_code();
  df_pack *pack = panels_of(b, &g);
  p.g.packed_b = df_pack_data(pack);
  df_parallel_for(parts, multiply_part, &p);
  df_release(pack);
  df_free(p.scratch);
  return DF_OK;
}

df_value df_matmul(df_builder *b, df_value x, bool transpose_x, df_value y, bool transpose_y) {
  if (df_spec_of(x)->rank == 2 && df_spec_of(y)->rank == 2) {
    return df_apply_with(
        b, "MatMul", DF_SET(DF_INT("transpose_a", transpose_x), DF_INT("transpose_b", transpose_y)),
        x, y);
  }
  return df_apply_with(b, "BatchMatMulV2",
                       DF_SET(DF_INT("adj_x", transpose_x), DF_INT("adj_y", transpose_y)),
                       transpose_x ? df_conj(b, x) : x, transpose_y ? df_conj(b, y) : y);
}

static bool conjugates(const df_node *node, int input) {
  return node->op->infer == batch_matmul_infer && node->attrs[TRANSPOSE_A + input].i;
}

static df_value stack_rows(df_builder *b, df_value matrices, int32_t columns) {
  return df_apply(b, "Reshape", matrices, df_int_vector(b, -1, columns));
}

// Whether `operand` is sure not to be broadcast against `other`.
static bool fills_batch(const df_spec *operand, const df_spec *other) {
  if (other->rank == DF_UNKNOWN) return false;
  if (other->rank > 2 && operand->rank < other->rank) return false;
  for (int axis = -3; axis >= -other->rank; axis--) {
    if (df_spec_dim(other, axis) != 1 && df_spec_dim(operand, axis) <= 1) return false;
  }
  return true;
}

static df_value matmul_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_value x = df_input(node, 0), y = df_input(node, 1), gradient;
  bool transpose_x = node->attrs[TRANSPOSE_A].i, transpose_y = node->attrs[TRANSPOSE_B].i;
  const df_spec *operand = df_spec_of(input == 0 ? x : y), *other = df_spec_of(input == 0 ? y : x);
  bool summed = node->op->infer == matmul_infer || fills_batch(operand, other);
  if (input == 0) {
    if (!conjugates(node, 1)) y = df_conj(b, y);
    gradient = transpose_x ? df_matmul(b, y, transpose_y, upstream, true)
                           : df_matmul(b, upstream, false, y, !transpose_y);
  } else {
    if (!conjugates(node, 0)) x = df_conj(b, x);
    // Weights that a whole batch shares get one product, instead of a sum of many.
    bool shared = !summed && !transpose_x && operand->rank == 2 && df_spec_size(operand) > 0;
    if (shared) {
      x = stack_rows(b, x, rows_of(operand, transpose_y));
      upstream = stack_rows(b, upstream, columns_of(operand, transpose_y));
      summed = true;
    }
    gradient = transpose_y ? df_matmul(b, upstream, true, x, transpose_x)
                           : df_matmul(b, x, !transpose_x, upstream, false);
  }
  if (conjugates(node, input)) gradient = df_conj(b, gradient);
  return summed ? gradient : df_unbroadcast(b, gradient, df_input(node, input));
}

// The grad_ attributes are hints to TensorFlow's own compiler, and change no result.
const df_op df_op_matmul = {
    .name = "MatMul",
    .label = "matmul",
    .kind = DF_OP_PRODUCT,
    .inputs = DF_ARGS(DF_ARG("a", "T", FACTORS), DF_ARG("b", "T", FACTORS)),
    .outputs = DF_ARGS(DF_ARG("product", "T", FACTORS)),
    .attrs = DF_ATTRS(
        DF_ATTR("transpose_a", DF_ATTR_BOOL, false), DF_ATTR("transpose_b", DF_ATTR_BOOL, false),
        DF_ATTR("grad_a", DF_ATTR_BOOL, false), DF_ATTR("grad_b", DF_ATTR_BOOL, false)),
    .infer = matmul_infer,
    .kernel = matmul_kernel,
    .takes_epilogue = true,
    .grad = matmul_grad,
};

const df_op df_op_batch_matmul = {
    .name = "BatchMatMulV2",
    .label = "matmul",
    .kind = DF_OP_PRODUCT,
    .inputs = DF_ARGS(DF_ARG("x", "T", FACTORS), DF_ARG("y", "T", FACTORS)),
    .outputs = DF_ARGS(DF_ARG("output", "T", FACTORS)),
    .attrs =
        DF_ATTRS(DF_ATTR("adj_x", DF_ATTR_BOOL, false), DF_ATTR("adj_y", DF_ATTR_BOOL, false),
                 DF_ATTR("grad_x", DF_ATTR_BOOL, false), DF_ATTR("grad_y", DF_ATTR_BOOL, false)),
    .infer = batch_matmul_infer,
    .kernel = matmul_kernel,
    .takes_epilogue = true,
    .grad = matmul_grad,
};
