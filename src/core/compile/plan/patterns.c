#include "compile/plan/patterns.h"

#include <string.h>

#include "ops/array/indices.h"
#include "ops/array/slice.h"
#include "ops/math/equation.h"
#include "ops/math/reduce.h"
#include "ops/named.h"
#include "passes/fusible.h"

// A kernel is quicker than code for more elements than these.
enum { MOST_SCATTERED = 256, MOST_RUNS = 32, MOST_SUMMED = 256, MOST_PRODUCTS = 2048 };

int df_run_length(const df_element *elements, int count) {
  int length = 1;
  while (length < count && elements[length].input == elements->input &&
         (elements->input < 0 || elements[length].index == elements->index + length)) {
    length++;
  }
  return length;
}

int32_t df_broadcast_index(const df_spec *from, const df_spec *to, int32_t index) {
  int32_t found = 0, stride = 1;
  for (int axis = -1; axis >= -from->rank; axis--) {
    int32_t size = df_spec_dim(from, axis), all = df_spec_dim(to, axis);
    found += index % all % size * stride;
    index /= all;
    stride *= size;
  }
  return found;
}

static bool is_compact(const df_element *elements, int count) {
  int scattered = 0, runs = 0;
  for (int i = 0, length; i < count; i += length) {
    length = df_run_length(elements + i, count - i);
    if (length < DF_LEAST_RUN) {
      scattered += length;
    } else {
      runs++;
    }
  }
  return scattered <= MOST_SCATTERED && runs <= MOST_RUNS;
}

// The box that row `row` of the indices selects, along `depth` axes from `first` on.
static void select_by_indices(df_box_axis *box, int row, int first, int depth) {
  for (int i = 0; i < depth; i++) {
    box[first + i] =
        (df_box_axis){.count = 1, .step = 1, .entry = row * depth + i, .is_indexed = true};
  }
}

static void select_all(df_box_axis *box, const df_spec *whole) {
  for (int i = 0; i < whole->rank; i++) box[i] = (df_box_axis){.count = whole->dims[i], .step = 1};
}

// Lists the `count` elements of a box of `whole`, and adds a shift for each start that is unknown.
// The node has the box's indices as input `indices`.
static bool list_box(df_loop_step *step, int indices, const df_spec *whole, const df_box_axis *box,
                     df_element *elements, int count) {
  int32_t stride = 1, inner = 1;
  for (int axis = whole->rank; axis-- > 0; stride *= whole->dims[axis]) {
    df_box_axis a = box[axis];
    if (a.count <= 0 || a.count > count / inner) return false;
    if (a.is_indexed) {
      const df_output *starts = df_output_of(df_input(step->node, indices));
      int64_t start = starts->constant ? df_tensor_int(starts->constant, a.entry) : 0;
      df_shift shift = {{indices, a.entry}, whole->dims[axis] - a.count + 1, stride, a.wraps};
      if (!starts->constant || (starts->partial && start == DF_UNKNOWN_ELEMENT)) {
        if (shift.limit <= 0 || df_vec_push(&step->shifts, shift) != DF_OK) return false;
      } else if (start >= 0 && start < shift.limit) {
        a.start = (int32_t)start;
      } else {
        return false;
      }
    }
    for (int i = 0; i < count; i++) {
      elements[i].index += (a.start + i / inner % a.count * a.step) * stride;
    }
    inner *= a.count;
  }
  return inner == count;
}

// The box of input 0 that a slice, or a gather of one index, takes.
static bool find_box(const df_node *node, df_box_axis *box) {
  const df_spec *whole = df_spec_of(df_input(node, 0));
  if (node->op == &df_op_strided_slice) return df_strided_box(node, box);
  select_all(box, whole);
  if (node->op == &df_op_slice) {
    select_by_indices(box, 0, 0, whole->rank);
    for (int i = 0; i < whole->rank; i++) box[i].count = node->outputs.items[0].spec.dims[i];
    return df_constant_of(df_input(node, 2));
  }
  if (node->op->kind != DF_OP_GATHER) return false;
  df_value indices = df_input(node, 1);
  if (node->op == &df_op_gather_nd) {
    int depth = df_spec_dim(df_spec_of(indices), -1);
    select_by_indices(box, 0, 0, depth);
    return df_count_of(indices) == depth && node->attrs[0].i != DF_IGNORE_BAD_INDICES;
  }
  const df_tensor *axis = node->op == &df_op_gather ? df_constant_of(df_input(node, 2)) : NULL;
  if (!axis || node->attrs[0].i != 0) return false;
  select_by_indices(box, 0, (int)(df_tensor_int(axis, 0) + whole->rank) % whole->rank, 1);
  return df_count_of(indices) == 1;
}

bool df_match_move(df_loop_step *step) {
  const df_node *node = step->node;
  int count = df_count_of(df_result(node, step->which));
  step->kind = DF_STEP_MOVE;
  if (!node->op->moves || !(step->elements = df_new(df_element, count))) return false;
  df_tensors labels = {0};
  df_box_axis box[DF_MAX_RANK];
  bool found = df_find_moves(node, DF_MOST_IN_SCRATCH, &labels);
  for (int i = 0; i < count && found; i++) {
    int label = (int)df_tensor_int(labels.items[step->which], i) - 1;
    step->elements[i] =
        (df_element){label < 0 ? -1 : label / DF_MOST_IN_SCRATCH, label % DF_MOST_IN_SCRATCH};
  }
  df_tensors_free(&labels);
  found = found || (find_box(node, box) &&
                    list_box(step, 1, df_spec_of(df_input(node, 0)), box, step->elements, count));
  return found && is_compact(step->elements, count);
}

bool df_match_write(df_loop_step *step) {
  const df_node *node = step->node;
  const df_op *op = node->op;
  bool by_segment = op == &df_op_unsorted_segment_sum;
  step->kind = DF_STEP_WRITE;
  step->from_zeros = by_segment || op == &df_op_scatter_nd || op == &df_op_strided_slice_grad;
  bool is_slice = op == &df_op_strided_slice_grad || op == &df_slice_add;
  bool replaces = op == &df_op_tensor_scatter_update || op == &df_op_strided_slice_grad;
  if (!step->from_zeros && !is_slice && !replaces && op != &df_op_tensor_scatter_add) return false;
  int indices = op == &df_op_scatter_nd ? 0 : 1;
  step->which = is_slice ? 4 : by_segment ? 0 : indices + 1;
  step->combine = replaces ? NULL : &df_op_add_v2;
  const df_spec *whole = &node->outputs.items[0].spec;
  int64_t count = df_plain_size(df_input(node, step->which));
  if (count == 0 || count > DF_MOST_IN_SCRATCH) return false;
  if (step->combine && !df_dtype_in(whole->dtype, DF_NUMBERS)) return false;
  // The input that gives the shape of the zeros must be known.
  if (step->from_zeros && !df_constant_of(df_input(node, is_slice ? 0 : 2))) return false;
  if (!(step->elements = df_new(df_element, count))) return false;

  df_box_axis box[DF_MAX_RANK];
  int depth = by_segment || is_slice ? 1 : df_spec_dim(df_spec_of(df_input(node, indices)), -1);
  int rows = is_slice || depth == 0 ? 1 : df_count_of(df_input(node, indices)) / depth;
  if (is_slice && !df_strided_box(node, box)) return false;
  for (int row = 0, width = (int)count / rows; row < rows; row++) {
    if (!is_slice) {
      select_all(box, whole);
      select_by_indices(box, row, 0, depth);
    }
    if (!list_box(step, indices, whole, box, step->elements + row * width, width)) return false;
  }
  return (rows == 1 || step->shifts.count == 0) && is_compact(step->elements, (int)count);
}

// A reduction as an equation of one operand.
static bool find_reduced_axes(const df_node *node, df_equation *e) {
  const df_spec *whole = df_spec_of(df_input(node, 0));
  const df_tensor *axes = df_constant_of(df_input(node, 1));
  uint32_t reduced = 0;
  for (int i = 0; axes && i < axes->size; i++) {
    reduced |= 1U << (df_tensor_int(axes, i) + whole->rank) % whole->rank;
  }
  *e = (df_equation){.operand_count = 1};
  for (int axis = 0, kept = 0; axis < whole->rank; axis++) {
    char label = e->terms[0].labels[axis] = (char)('a' + axis);
    e->sizes[(int)label] = whole->dims[axis];
    if (!(reduced >> axis & 1)) e->terms[DF_RESULT_TERM].labels[kept++] = label;
  }
  return axes;
}

bool df_match_fold(df_loop_step *step) {
  const df_node *node = step->node;
  const df_reduction *reduction = node->op->reduction;
  df_equation e;
  step->kind = DF_STEP_FOLD;
  if (!node->settled || !df_dtype_in(node->outputs.items[0].spec.dtype, DF_NUMBERS) ||
      !(reduction ? find_reduced_axes : df_equation_of)(node, &e)) {
    return false;
  }
  int most = reduction ? MOST_SUMMED : MOST_PRODUCTS;
  // By label: how many terms lie between two positions along it. Those of the result are outermost.
  int32_t strides[DF_LABEL_COUNT] = {0}, terms = 1;
  const df_term *result = &e.terms[DF_RESULT_TERM];
  for (int t = 0; t < DF_TERM_COUNT; t++) {
    const char *labels = e.terms[t].labels;
    bool is_result = t == DF_RESULT_TERM;
    for (int axis = is_result || t < e.operand_count ? (int)strlen(labels) : 0; axis-- > 0;) {
      uint8_t label = (uint8_t)labels[axis];
      if (strides[label] || df_term_has(result, labels[axis]) != is_result) continue;
      if (e.sizes[label] <= 0 || e.sizes[label] > most / terms) return false;
      strides[label] = terms;
      terms *= e.sizes[label];
    }
    if (!is_result) step->depth = terms;
  }
  step->combine = reduction ? reduction->combine : &df_op_add_v2;
  step->factors = e.operand_count;
  if (terms / step->depth != df_count_of(df_result(node, 0))) return false;
  if (!(step->elements = df_new(df_element, terms * step->factors))) return false;
  for (int i = 0; i < terms * step->factors; i++) {
    df_element *element = &step->elements[i];
    element->input = i % step->factors;
    const df_spec *spec = df_spec_of(df_input(node, element->input));
    for (int axis = 0; axis < spec->rank; axis++) {
      uint8_t label = (uint8_t)e.terms[element->input].labels[axis];
      element->index *= spec->dims[axis];
      // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): each label of an operand has a stride
      element->index += i / step->factors / strides[label] % spec->dims[axis];
    }
  }
  return true;
}
