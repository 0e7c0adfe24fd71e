// Matrix products and einsums. Each is an equation, whose labels are grouped into the batch, the
// rows, the columns and the depth of one product. Strides do the rest, so nothing is transposed.
#include "gpu/kernels/families.h"
#include "gpu/kernels/gemm/gemm.h"
#include "ops/math/equation.h"

enum { RESULT = DF_RESULT_TERM };

// Labels that are adjacent in each tensor are one axis.
typedef struct axis {
  int32_t size;
  int32_t strides[DF_TERM_COUNT];  // 0 where a tensor lacks it
} axis;

// The axes that one coordinate of the product counts through, the fastest first.
typedef struct role {
  int count;
  int32_t size;
  axis axes[2 * DF_MAX_RANK];
} role;

typedef struct contraction {
  df_gpu_gemm gemm;  // first, so that its callbacks find the rest
  int left, right;   // which operand each factor is. A lone operand is multiplied by ones.
  role batch, free[2], depth;
} contraction;

static df_value tensor_of(const df_node *node, int term) {
  return term == RESULT ? df_result(node, 0) : df_input(node, term);
}

static bool has_term(const df_node *node, int term) {
  return term == RESULT || term < node->inputs.count;
}

// An axis of size 1 counts as lacking, which broadcasts it. A repeated label goes down a diagonal.
static axis axis_of(const df_node *node, const df_equation *e, char label) {
  axis found = {.size = e->sizes[(unsigned char)label]};
  for (int term = 0; term < DF_TERM_COUNT; term++) {
    if (!has_term(node, term)) continue;
    const df_spec *spec = df_spec_of(tensor_of(node, term));
    for (int32_t i = spec->rank - 1, stride = 1; i >= 0; stride *= spec->dims[i--]) {
      if (e->terms[term].labels[i] == label && spec->dims[i] > 1) found.strides[term] += stride;
    }
  }
  return found;
}

static void add_axis(role *r, axis next) {
  bool continues = r->count > 0;
  for (int term = 0; term < DF_TERM_COUNT && continues; term++) {
    const axis *last = &r->axes[r->count - 1];
    continues = next.strides[term] == (int64_t)last->strides[term] * last->size;
  }
  if (continues) {
    r->axes[r->count - 1].size *= next.size;
  } else {
    r->axes[r->count++] = next;
  }
  r->size *= next.size;
}

static role *role_for(contraction *c, const axis *a) {
  if (!a->strides[RESULT]) return &c->depth;
  return a->strides[0] && a->strides[1] ? &c->batch : &c->free[a->strides[1] != 0];
}

// Labels are taken in the result's order first, so that it is stored in order.
static void assign_roles(contraction *c, const df_node *node) {
  df_equation e;
  df_equation_of(node, &e);
  bool is_taken[DF_LABEL_COUNT] = {0};
  c->batch.size = c->free[0].size = c->free[1].size = c->depth.size = 1;
  for (int i = 0; i <= node->inputs.count; i++) {
    int term = (RESULT + i) % DF_TERM_COUNT;
    for (int at = df_spec_of(tensor_of(node, term))->rank; at-- > 0;) {
      char label = e.terms[term].labels[at];
      axis a = axis_of(node, &e, label);
      if (a.size > 1 && !is_taken[(unsigned char)label]) add_axis(role_for(c, &a), a);
      is_taken[(unsigned char)label] = true;
    }
  }
}

static bool is_contiguous(const role *r, int term) {
  return r->count > 0 && r->axes[0].strides[term] == 1;
}

static int width_along(const role *r, int term) {
  return is_contiguous(r, term) ? df_width_for(r->axes[0].size) : 1;
}

static df_factor factor_of(const contraction *c, int term) {
  bool is_along_k = !is_contiguous(&c->free[term], term);
  return (df_factor){is_along_k, width_along(is_along_k ? &c->depth : &c->free[term], term)};
}

// `sum`, and how far into a tensor a coordinate leads.
static const char *plus_offset(df_shader *s, const char *sum, const role *r, int term,
                               const char *coordinate) {
  for (int32_t i = 0, faster = 1; i < r->count; faster *= r->axes[i++].size) {
    const char *along = df_wgsl_coordinate(s, coordinate, faster, r->axes[i].size, r->size);
    sum = df_wgsl_plus_times(s, sum, along, r->axes[i].strides[term]);
  }
  return sum;
}

static const char *read_factor(df_shader *s, const contraction *c, int term, int width) {
  if (!has_term(c->gemm.node, term)) return "return 1;";
  const char *index = plus_offset(s, NULL, &c->depth, term, "k");
  index = plus_offset(s, index, &c->free[term], term, "outer");
  index = plus_offset(s, index, &c->batch, term, "batch");
  return df_wgsl_format(s, "return %s(%s);", df_wgsl_reader(s, df_input(c->gemm.node, term), width),
                        index ? index : "0");
}

static void declare_factors(df_shader *s, const df_gpu_gemm *g) {
  const contraction *c = (const contraction *)g;
  df_declare_left(s, g, read_factor(s, c, c->left, g->left.width));
  df_declare_right(s, g, read_factor(s, c, c->right, g->right.width));
}

static void declare_store(df_shader *s, const df_gpu_gemm *g) {
  const contraction *c = (const contraction *)g;
  const char *index = plus_offset(s, NULL, &c->free[c->right], RESULT, "column");
  index = plus_offset(s, index, &c->free[c->left], RESULT, "row");
  index = plus_offset(s, index, &c->batch, RESULT, "batch");
  df_declare_store(
      s, g, df_wgsl_format(s, "%s(%s, value);", df_wgsl_writer(s, g->width), index ? index : "0"));
}

// The right factor is the operand that has the result's last axis.
static contraction contraction_of(const df_node *node) {
  contraction c = {0};
  assign_roles(&c, node);
  c.left = is_contiguous(&c.free[0], RESULT);
  c.right = !c.left;
  c.gemm = (df_gpu_gemm){.node = node,
                         .batch = c.batch.size,
                         .rows = c.free[c.left].size,
                         .columns = c.free[c.right].size,
                         .depth = c.depth.size,
                         .left = factor_of(&c, c.left),
                         .right = factor_of(&c, c.right),
                         .width = width_along(&c.free[c.right], RESULT),
                         .declare_factors = declare_factors,
                         .declare_store = declare_store};
  return c;
}

static int product_passes(const df_node *node) {
  contraction c = contraction_of(node);
  return df_gemm_passes(&c.gemm);
}

static void product_kernel(df_shader *s, const df_node *node, int pass) {
  contraction c = contraction_of(node);
  df_wgsl_gemm(s, &c.gemm, pass);
}

// How many axes of a tensor have the label.
static int count_of(const df_term *term, char label) {
  int count = 0;
  for (const char *own = term->labels; *own; own++) count += *own == label;
  return count;
}

static bool repeats_label(const df_term *term) {
  for (const char *label = term->labels; *label; label++) {
    if (count_of(term, *label) > 1) return true;
  }
  return false;
}

static const char *product_refusal(const df_node *node) {
  if (node->outputs.items[0].spec.dtype == DF_INT64) return DF_NOT_FOR_DTYPE;
  df_equation e;
  df_equation_of(node, &e);
  return repeats_label(&e.terms[RESULT]) ? "its result repeats a label" : NULL;
}

// An operand, summed over the axes whose labels are nowhere else. They stay, with a size of 1.
static df_value sum_own_axes(df_builder *b, const df_node *node, const df_equation *e, int term) {
  df_value x = df_input(node, term);
  int64_t axes[DF_MAX_RANK];
  int count = 0;
  for (int i = 0; i < df_spec_of(x)->rank; i++) {
    int uses = 0;
    for (int t = 0; t < DF_TERM_COUNT; t++)
      uses += count_of(&e->terms[t], e->terms[term].labels[i]);
    if (uses == 1 && df_spec_of(x)->dims[i] > 1) axes[count++] = i;
  }
  if (count == 0) return x;
  return df_apply_with(b, "Sum", DF_SET(DF_INT("keep_dims", true)), x,
                       df_int_array(b, count, axes));
}

// A lone operand whose axes have been summed, with the others in the order of the result.
static df_value rearranged(df_builder *b, df_value x, const df_equation *e) {
  const char *labels = e->terms[0].labels;
  int64_t order[DF_MAX_RANK];
  int count = 0, summed = e->result.rank;
  for (; labels[count]; count++) {
    int to = 0;
    while (to < e->result.rank && e->terms[RESULT].labels[to] != labels[count]) to++;
    order[to < e->result.rank ? to : summed++] = count;
  }
  x = df_apply(b, "Transpose", x, df_int_array(b, count, order));
  return df_apply(b, "Reshape", x, df_static_shape(b, &e->result));
}

static void lower_einsum(df_builder *b, const df_node *node, df_values *outputs) {
  df_equation e;
  df_equation_of(node, &e);
  df_value operands[2];
  bool is_summed = false;
  for (int i = 0; i < node->inputs.count; i++) {
    operands[i] = sum_own_axes(b, node, &e, i);
    is_summed |= !df_same_value(operands[i], df_input(node, i));
  }
  if (node->inputs.count == 1 && !repeats_label(&e.terms[0])) {
    df_append(b, outputs, rearranged(b, operands[0], &e));
  } else if (is_summed) {
    df_append(b, outputs,
              df_result(df_build(b, "Einsum", node, NULL, e.operand_count, operands), 0));
  }
}

#define PRODUCT(name_, lower_)                                                                \
  {                                                                                           \
    .name = (name_), .refusal = product_refusal, .lower = (lower_), .kernel = product_kernel, \
    .passes = product_passes, .scratch_buffers = 1, .rereads = true                           \
  }

const df_gpu_op df_gpu_products[] = {
    PRODUCT("MatMul", NULL),
    PRODUCT("BatchMatMulV2", NULL),
    PRODUCT("Einsum", lower_einsum),
    {0},
};
