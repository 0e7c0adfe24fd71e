// A node is on the GPU if it can be, but for the few small ones whose results the CPU needs and can
// compute by itself, such as the counter of a loop: to wait for those would stall both.
#include "gpu/plan/planner.h"
#include "ops/named.h"

enum { FEW_ELEMENTS = 64 };

static bool passes_items(const df_node *node) {
  const df_op *op = node->op;
  return op == &df_op_tensor_list_get_item || op == &df_op_tensor_list_set_item ||
         op == &df_op_tensor_list_push_back || op == &df_op_tensor_list_pop_back ||
         op == &df_op_tensor_list_resize || op == &df_op_tensor_list_element_shape ||
         op == &df_gpu_unstack || op == &df_gpu_stack;
}

bool df_needs_elements(const df_node *node, int input) {
  df_op_kind kind = df_node_kind(node);
  if (df_has_planned_bodies(node)) return kind == DF_OP_BRANCH && input == 0;
  if (passes_items(node)) {
    bool is_item = (node->op == &df_op_tensor_list_set_item && input == 2) ||
                   (node->op == &df_op_tensor_list_push_back && input == 1);
    return input > 0 && !is_item;
  }
  return kind != DF_OP_SHAPE && kind != DF_OP_ASSIGN && node->op != &df_gpu_read;
}

static const char *dtype_refusal(df_dtype dtype) {
  switch (dtype) {
    case DF_FLOAT64: return "the GPU has no float64";
    case DF_COMPLEX64: return "the GPU has no complex64";
    case DF_STRING: return "the GPU has no strings";
    case DF_UINT8: return "the GPU reads uint8, and does not write it";
    default: return "it works on a handle, which is on the CPU";
  }
}

static const char *tensor_refusal(const df_planner *p, df_value value, df_dtypes dtypes) {
  const df_spec *spec = df_spec_of(value);
  if (!df_dtype_in(spec->dtype, dtypes)) return dtype_refusal(spec->dtype);
  if (!df_spec_is_defined(spec)) return "its shapes are not known until it runs";
  if (df_spec_size(spec) == 0) return "a tensor of it is empty";
  if (df_buffer_bytes(spec) <= p->scope->limits.buffer_bytes) return NULL;
  return "a tensor of it is larger than the device's buffers";
}

const char *df_general_refusal(const df_planner *p, const df_node *node) {
  const char *reason = NULL;
  for (int i = 0; i < node->outputs.count && !reason; i++) {
    if (df_is_empty_part(df_result(node, i))) continue;
    reason = tensor_refusal(p, df_result(node, i), DF_GPU_WRITTEN);
  }
  // The sizes of a view may be partly known.
  bool has_settings = !df_is_view(node) && !df_is_broadcast(node);
  for (int i = 0; i < node->inputs.count && !reason; i++) {
    if (df_elements_of(df_input(node, i)) == 0 && !df_is_operand(node, i) && node->settled)
      continue;
    if (!df_is_setting(node, i)) {
      reason = tensor_refusal(p, df_input(node, i), DF_GPU_READ);
    } else if (has_settings && !df_constant_of(df_input(node, i))) {
      reason = "its axes or sizes are not known until it runs";
    }
  }
  if (reason) return reason;
  const df_gpu_op *op = df_gpu_op_of(node);
  reason = op->refusal ? op->refusal(node) : NULL;
  if (reason || node->settled || df_can_fail(node)) return reason;
  return "its arguments must be checked when it runs";
}

static bool has_form(const df_node *node) {
  const df_gpu_op *op = df_gpu_op_of(node);
  if (df_is_formula(node)) return df_has_wgsl(node);
  return df_is_view(node) || df_is_broadcast(node) || df_is_by_element(op) || op->kernel;
}

static const char *refusal(const df_planner *p, const df_node *node) {
  if (df_node_kind(node) == DF_OP_HOST) return "it calls JavaScript";
  if (df_node_function(node, 0)) return "its function is recursive, or a dataset's or a replica's";
  if (df_node_kind(node) == DF_OP_LIST) return "the CPU moves these rows of a tensor array";
  if (df_node_kind(node) == DF_OP_UPDATE) {
    df_dtype held = df_spec_of(df_input(node, 0))->held;
    if (!df_dtype_in(held, DF_GPU_WRITTEN)) return dtype_refusal(held);
  }
  const char *reason = df_general_refusal(p, node);
  bool has_formula = df_is_formula(node) && df_op_has_wgsl(node->op);
  // The passes rewrite these two, where their shapes are known.
  bool is_lowered = df_gpu_op_of(node)->lower || node->op == &df_op_mean || node->op == &df_op_fill;
  if (has_form(node) || (reason && (is_lowered || has_formula))) return reason;
  return has_formula ? DF_NOT_FOR_DTYPE : "it has no GPU kernel";
}

static bool is_few(df_value value) {
  int64_t size = df_spec_size(df_spec_of(value));
  return size >= 0 && size <= FEW_ELEMENTS;
}

static bool is_counter(df_value value) {
  return !df_dtype_in(df_spec_of(value)->dtype, DF_INEXACT) && is_few(value);
}

// The counter of a loop may be a float too, as a plain 0 is.
static bool may_steer(df_value value) { return is_counter(value) || df_spec_of(value)->rank == 0; }

// For an op of lists: the tensor whose rows it takes or gives; DF_NO_VALUE if there is none.
static df_value rows_of(const df_node *node) {
  if (passes_items(node)) return DF_NO_VALUE;
  for (int i = 0; i < node->inputs.count; i++) {
    if (node->op->inputs[i].dtypes == DF_TENSORS) return df_input(node, i);
  }
  return node->outputs.items[0].spec.dtype == DF_VARIANT ? DF_NO_VALUE : df_result(node, 0);
}

// Lets the rows of a scan stay on the GPU, unless they are a few counters, which the CPU may need.
static void choose_list_op(const df_planner *p, df_node *node) {
  df_value rows = rows_of(node);
  if (!rows.node || is_counter(rows) || tensor_refusal(p, rows, DF_GPU_WRITTEN)) return;
  if (node->op == &df_op_tensor_list_stack) node->op = &df_gpu_stack;
  if (node->op == &df_op_tensor_list_from_tensor) node->op = &df_gpu_unstack;
}

// Whether it computes nothing, so that it is no loss that it is on the CPU.
static bool is_bookkeeping(const df_node *node) {
  df_op_kind kind = df_node_kind(node);
  if (kind == DF_OP_LIST) return !rows_of(node).node || is_counter(rows_of(node));
  if (kind == DF_OP_ASSIGN || kind == DF_OP_SHAPE) return true;
  return node->op == &df_gpu_read || node->op == &df_op_read_and_add_variable ||
         node->op == &df_op_assert || df_has_planned_bodies(node) ||
         (node->inputs.count == 0 && node->outputs.count == 0 && node->effects == DF_PURE);
}

// `is_easy` is by node id.
static bool is_easy_for_cpu(const df_planner *p, const df_node *node, const bool *is_easy) {
  for (int i = 0; i < node->inputs.count; i++) {
    df_value input = df_input(node, i);
    if (!df_is_operand(node, i)) continue;
    if (p->is_on_gpu[input.node->id] && !is_easy[input.node->id]) return false;
    if (input.node->op == &df_gpu_read && !is_counter(input)) return false;
    if (!df_is_view(node) && df_elements_of(input) > FEW_ELEMENTS) return false;
  }
  return df_is_view(node) || df_elements_of(df_result(node, 0)) <= FEW_ELEMENTS;
}

static void bring_back_easy(df_planner *p, const bool *is_easy, bool *is_wanted) {
  const df_values *results = &p->function->results;
  for (int i = 0; i < results->count && p->scope->role != DF_ROLE_CALLED; i++) {
    is_wanted[results->items[i].node->id] |= may_steer(results->items[i]);
  }
  for (int at = p->order.count; at-- > 0;) {
    const df_node *node = p->order.items[at];
    if (is_easy[node->id] && is_wanted[node->id]) p->is_on_gpu[node->id] = false;
    for (int i = 0; i < node->inputs.count && !p->is_on_gpu[node->id]; i++) {
      df_value input = df_input(node, i);
      is_wanted[input.node->id] |=
          df_needs_elements(node, i) || (df_has_planned_bodies(node) && may_steer(input));
    }
  }
}

df_status df_place(df_planner *p) {
  int count = p->function->nodes.count;
  bool *is_easy = df_new(bool, 2 * count);
  if (!is_easy) return df_error_code();
  for (int i = 0; i < p->order.count; i++) {
    df_node *node = p->order.items[i];
    if (node->op == &df_op_read_variable) {
      node->op = &df_gpu_read;
      node->settled = true;
    }
    if (!df_is_meant_for_gpu(p, node)) continue;
    if (df_node_kind(node) == DF_OP_LIST) choose_list_op(p, node);
    if (is_bookkeeping(node)) continue;
    p->reasons[node->id] = refusal(p, node);
    p->is_on_gpu[node->id] = !p->reasons[node->id];
    is_easy[node->id] = p->is_on_gpu[node->id] && is_easy_for_cpu(p, node, is_easy);
  }
  bring_back_easy(p, is_easy, is_easy + count);
  df_free(is_easy);
  return DF_OK;
}
