// Einsum of one or two operands, as a batch of matrix products. Each label's role follows from the
// tensors that have it. An operand is copied only if its axes are not already grouped by role, and
// a repeated label is a window along a diagonal.
#include <string.h>

#include "ops/array/indices.h"
#include "ops/math/equation.h"
#include "ops/named.h"

static df_status einsum_infer(df_infer *c) {
  df_equation e;
  DF_TRY(df_equation_parse(c->attrs[0].string, c->input_count, &e));
  DF_TRY(df_equation_bind(&e, df_in(c, 0), df_in(c, c->input_count - 1)));
  return df_out(c, &e.result);
}

// A role is a set of tensors.
enum { IN_A = 1, IN_B = 2, IN_RESULT = 1 << DF_RESULT_TERM, ROLE_COUNT = 1 << DF_TERM_COUNT };
enum { BATCH = IN_A | IN_B | IN_RESULT, ROWS = IN_A | IN_RESULT, COLUMNS = IN_B | IN_RESULT };
enum { INNER = IN_A | IN_B };

typedef struct layout {
  df_equation equation;
  // Zero where a tensor lacks the label. An axis of size 1 counts as lacking, which broadcasts it.
  int32_t strides[DF_TERM_COUNT][DF_LABEL_COUNT];
  df_term labels[ROLE_COUNT];
  int32_t sizes[ROLE_COUNT];
} layout;

static void find_strides(layout *l, int term, const df_spec *spec) {
  for (int32_t axis = spec->rank - 1, stride = 1; axis >= 0; stride *= spec->dims[axis--]) {
    int label = (unsigned char)l->equation.terms[term].labels[axis];
    if (spec->dims[axis] > 1) l->strides[term][label] += stride;
  }
}

// Labels are taken in the result's order first, so that the product seldom needs rearranging.
static void assign_roles(layout *l) {
  for (int role = 0; role < ROLE_COUNT; role++) l->sizes[role] = 1;
  for (int i = 0; i < DF_TERM_COUNT; i++) {
    const df_term *term = &l->equation.terms[(DF_RESULT_TERM + i) % DF_TERM_COUNT];
    for (const char *label = term->labels; *label; label++) {
      int role = 0, index = (unsigned char)*label;
      for (int t = 0; t < DF_TERM_COUNT; t++) role |= (l->strides[t][index] != 0) << t;
      if (role == 0 || df_term_has(&l->labels[role], *label)) continue;
      l->labels[role].labels[strlen(l->labels[role].labels)] = *label;
      l->sizes[role] *= l->equation.sizes[index];
    }
  }
}

// The order in which a tensor's elements are wanted: by four roles, the first outermost.
typedef struct order {
  int roles[4];
} order;

static df_window window_in(const layout *l, int term, order o, df_dtype dtype, void *data) {
  df_window window = {.data = data, .width = df_dtype_size(dtype)};
  for (int i = 0; i < 4; i++) {
    for (const char *label = l->labels[o.roles[i]].labels; *label; label++) {
      int index = (unsigned char)*label;
      window.axes[window.rank++] =
          (df_window_axis){l->equation.sizes[index], l->strides[term][index]};
    }
  }
  return window;
}

// Whether the window is all of a buffer of `size` elements, in order.
static bool is_whole(const df_window *window, int32_t size) {
  int32_t stride = 1;
  for (int axis = window->rank - 1; axis >= 0; stride *= window->axes[axis--].size) {
    if (window->axes[axis].stride != stride) return false;
  }
  return stride == size;
}

static df_tensor *sum_last_axis(const df_tensor *t) {
  df_spec spec = t->spec;
  int32_t length = spec.dims[--spec.rank];
  df_tensor *sums = length == 1 ? df_tensor_view(t, &spec, 0) : df_tensor_new(&spec);
  if (sums && length > 1) {
    df_reduce_axis(df_adder(spec.dtype), sums->data, t->data, (df_axis){sums->size, length, 1});
  }
  return sums;
}

// An operand as a batch of matrices, with the labels that only it has summed away. If it is stored
// as their transposes it stays so, and `transposed` is set; but the product would conjugate those
// of complex numbers.
static df_tensor *as_matrices(const layout *l, int term, const df_tensor *t, bool *transposed) {
  int rows = term == 0 ? ROWS : INNER, columns = term == 0 ? INNER : COLUMNS, own = 1 << term;
  order upright = {{BATCH, rows, columns, own}}, sideways = {{BATCH, columns, rows, own}};
  df_window window = window_in(l, term, upright, t->spec.dtype, t->data);
  df_window other = window_in(l, term, sideways, t->spec.dtype, t->data);
  bool ready = is_whole(&window, t->size);
  *transposed = !ready && t->spec.dtype != DF_COMPLEX64 && is_whole(&other, t->size);
  df_spec spec = {.dtype = t->spec.dtype, .rank = 4};
  for (int i = 0; i < 4; i++) spec.dims[i] = l->sizes[(*transposed ? sideways : upright).roles[i]];

  df_tensor *arranged = ready || *transposed ? df_tensor_view(t, &spec, 0) : df_tensor_new(&spec);
  if (!arranged) return NULL;
  if (!ready && !*transposed) df_window_read(arranged->data, &window);
  df_tensor *matrices = sum_last_axis(arranged);
  df_release(arranged);
  return matrices;
}

static df_tensor *evaluate(const df_op *op, const df_attr *attrs, df_tensor *a, df_tensor *b) {
  df_tensors outputs = {0};
  df_status status = df_evaluate(op, attrs, 2, (df_tensor *[]){a, b}, &outputs);
  df_tensor *result = status == DF_OK ? df_retain(outputs.items[0]) : NULL;
  df_tensors_free(&outputs);
  return result;
}

static df_tensor *dot_products(df_tensor *rows, const df_tensor *columns) {
  df_tensor *turned = df_tensor_view(columns, &rows->spec, 0);
  df_tensor *terms = turned ? evaluate(&df_op_mul, NULL, rows, turned) : NULL;
  df_tensor *sums = terms ? sum_last_axis(terms) : NULL;
  df_release(turned);
  df_release(terms);
  return sums;
}

// May overwrite either operand.
static df_tensor *multiply(const layout *l, df_tensor *a, df_tensor *b, const bool *transposed) {
  // Outer products and dot products are far too small, one by one, for a matrix kernel.
  if (l->sizes[INNER] == 1) return evaluate(&df_op_mul, NULL, a, b);
  if (l->sizes[ROWS] == 1 && l->sizes[COLUMNS] == 1) return dot_products(a, b);
  const df_op *matmul = &df_op_batch_matmul;
  df_attr attrs[DF_MAX_ATTRS];
  df_attrs_default(matmul->attrs, attrs);
  attrs[df_attrs_find(matmul->attrs, "adj_x")].i = transposed[0];
  attrs[df_attrs_find(matmul->attrs, "adj_y")].i = transposed[1];
  return evaluate(matmul, attrs, a, b);
}

static df_tensor *as_result(const layout *l, const df_tensor *product) {
  const df_spec *spec = &l->equation.result;
  order o = {{BATCH, ROWS, COLUMNS}};
  df_window window = window_in(l, DF_RESULT_TERM, o, spec->dtype, NULL);
  int32_t size = (int32_t)df_spec_size(spec);
  if (is_whole(&window, size)) return df_tensor_view(product, spec, 0);
  df_tensor *result = size == product->size ? df_tensor_new(spec) : df_tensor_zeros(spec);
  if (!result) return NULL;
  window.data = result->data;
  df_window_write(&window, product->data);
  return result;
}

// The result, with its axes grouped by role.
static df_tensor *contract(const layout *l, df_tensor *const *operands) {
  bool transposed[2];
  df_tensor *a = as_matrices(l, 0, operands[0], &transposed[0]);
  if (!a || l->equation.operand_count == 1) return a;
  df_tensor *b = as_matrices(l, 1, operands[1], &transposed[1]);
  df_tensor *product = b ? multiply(l, a, b, transposed) : NULL;
  df_release(a);
  df_release(b);
  return product;
}

static df_status einsum_kernel(df_kernel *k) {
  layout l = {0};
  DF_TRY(df_equation_parse(k->attrs[0].string, k->input_count, &l.equation));
  DF_TRY(df_equation_bind(&l.equation, &k->in[0]->spec, &k->in[k->input_count - 1]->spec));
  for (int i = 0; i < k->input_count; i++) {
    if (k->in[i]->size == 0) return df_kernel_give(k, 0, df_tensor_zeros(&l.equation.result));
    find_strides(&l, i, &k->in[i]->spec);
  }
  find_strides(&l, DF_RESULT_TERM, &l.equation.result);
  assign_roles(&l);
  df_tensor *product = contract(&l, k->in);
  df_status status = df_kernel_give(k, 0, product ? as_result(&l, product) : NULL);
  df_release(product);
  return status;
}

// `y` may be DF_NO_VALUE, for one operand.
static df_value einsum(df_builder *b, df_value x, df_term of_x, df_value y, df_term of_y,
                       df_term of_result) {
  df_equation e = {.operand_count = y.node ? 2 : 1, .terms = {of_x, of_y, of_result}};
  df_setting settings[] = {DF_OBJECT("equation", df_builder_keep(b, df_equation_text(&e))), {0}};
  return df_result(df_build(b, "Einsum", NULL, settings, e.operand_count, (df_value[]){x, y}), 0);
}

// Gives the ellipsis labels of its own, since only labels can be summed over.
static void label_ellipsis(df_equation *e, int result_rank) {
  int count = result_rank + 1 - (int)strlen(e->terms[DF_RESULT_TERM].labels);
  df_term fresh = {0};
  char label = 'A';
  for (int i = 0; i < count; label++) {
    if (!df_term_has(&e->terms[0], label) && !df_term_has(&e->terms[1], label))
      fresh.labels[i++] = label;
  }
  for (int i = 0; i < DF_TERM_COUNT; i++) df_term_spell_out(&e->terms[i], fresh.labels);
}

static df_value einsum_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  df_equation e;
  if (!df_builder_ok(b, df_equation_parse(node->attrs[0].string, node->inputs.count, &e))) {
    return DF_NO_VALUE;
  }
  df_value x = df_input(node, input),
           y = e.operand_count == 2 ? df_conj(b, df_input(node, !input)) : DF_NO_VALUE;
  const df_term *of_x = &e.terms[input], *of_y = &e.terms[!input],
                *of_result = &e.terms[DF_RESULT_TERM];
  int rank = df_spec_of(df_result(node, 0))->rank;
  if (!df_term_has(of_x, DF_ELLIPSIS) && df_term_has(of_result, DF_ELLIPSIS) &&
      rank != DF_UNKNOWN) {
    label_ellipsis(&e, rank);
  }

  // The labels of x that reach another tensor, behind the ellipsis where broadcasting expects it.
  df_term shared = {0};
  int count = 0;
  bool broadcast = df_term_has(of_y, DF_ELLIPSIS), complete = true;
  if (broadcast || df_term_has(of_x, DF_ELLIPSIS)) shared.labels[count++] = DF_ELLIPSIS;
  for (const char *label = of_x->labels; *label; label++) {
    if (df_term_has(&shared, *label)) continue;
    if (df_term_has(of_y, *label) || df_term_has(of_result, *label)) {
      shared.labels[count++] = *label;
    } else {
      complete = false;
    }
  }
  if (complete && !broadcast) return einsum(b, upstream, *of_result, y, *of_y, *of_x);

  df_value gradient = einsum(b, upstream, *of_result, y, *of_y, shared);
  if (broadcast)
    gradient = df_unbroadcast(b, gradient, einsum(b, x, *of_x, DF_NO_VALUE, *of_x, shared));
  // A label that was summed away inside x gets the same gradient at each position.
  df_value ones = complete ? DF_NO_VALUE : df_broadcast_like(b, df_scalar_like(b, x, 1), x);
  return einsum(b, gradient, shared, ones, *of_x, *of_x);
}

const df_op df_op_einsum = {
    .name = "Einsum",
    .label = "einsum",
    .kind = DF_OP_PRODUCT,
    .inputs = DF_ARGS(DF_ARG_LIST("inputs", "T", DF_SIGNED | DF_COMPLEX, "N")),
    .outputs = DF_ARGS(DF_ARG("output", "T", DF_SIGNED | DF_COMPLEX)),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("equation", DF_ATTR_STRING)),
    .storage = DF_OUTPUTS_OWN,
    .infer = einsum_infer,
    .kernel = einsum_kernel,
    .grad = einsum_grad,
};
