#include "compile/wasm/loop_frame.h"

#include <string.h>

#include "compile/wasm/routines.h"
#include "ops/named.h"
#include "value/list.h"
#include "value/variable.h"

// A run can be cancelled, and an engine can swap in its optimised code, only between calls.
enum { MOST_ITERATIONS = 4096, MOST_WORK = 1 << 17 };

static bool is_list(const df_tensor *t) { return t->spec.dtype == DF_VARIANT; }

static void point_at_list(df_loop_slot *slot, const df_list *list) {
  bool is_limited = list->limit >= 0 && list->limit < list->capacity;
  *slot = (df_loop_slot){list->cells, list->is_set, list->count,
                         .capacity = is_limited ? list->limit : list->capacity};
}

static void *address_of(const df_loop_frame *frame, const df_place *place) {
  size_t skipped = (size_t)place->first * df_dtype_size(df_spec_of(place->value)->dtype);
  if (place->whole) place = place->whole;
  if (place->storage == DF_IN_CONSTANT) return df_constant_of(place->value)->data;
  if (place->storage >= DF_IN_SLOT) return (char *)frame->slots[place->slot].data + skipped;
  return frame->scratch + place->offset + skipped;
}

// The tensor for an operand: one that exists, or else `header`, which is never freed.
static df_tensor *tensor_for(const df_loop_frame *frame, df_value value, df_tensor *header) {
  const df_place *place = df_place_of(frame->plan, value);
  const df_spec *spec = df_spec_of(value);
  if (place->storage == DF_IN_CONSTANT && df_constant_of(value)) {
    return df_retain(df_constant_of(value));
  }
  if (df_dtype_in(spec->dtype, DF_HANDLES)) return df_retain(frame->k->out[place->slot]);
  df_zero(header, sizeof *header);
  header->object = (df_object){INT32_MAX, &df_tensor_class};
  df_spec_copy(&header->spec, spec);
  header->size = 1;
  for (int i = 0; i < spec->rank; i++) header->size *= spec->dims[i];
  header->data = address_of(frame, place);
  header->is_transient = true;
  // What the loop never writes may be weights, whose packs hang from their own tensor.
  if (place->storage >= DF_IN_SLOT && frame->plan->variables[place->slot].is_invariant) {
    const df_tensor *read = frame->slots[place->slot].value;
    df_tensor *source = df_tensor_owner(read ? read : frame->k->out[place->slot]);
    if (source->data == header->data) header->base = source;
  }
  return header;
}

// For a kernel that supplies its outputs, or whose shape rule has something left to check.
static df_status evaluate(const df_node *node, df_tensor **in, int inputs, df_tensor *const *out) {
  // A variable keeps the tensor that it is given.
  for (int i = 1; i < inputs && node->op->kind == DF_OP_ASSIGN; i++) {
    df_tensor *copy = df_tensor_from(&in[i]->spec, in[i]->data);
    if (!copy) return df_error_code();
    df_release(in[i]);
    in[i] = copy;
  }
  df_tensors made = {0};
  df_status status = df_evaluate(node->op, node->attrs, inputs, in, &made);
  for (int i = 0; i < node->outputs.count && status == DF_OK; i++) {
    const df_tensor *t = made.items[i];
    if (!df_spec_fits(&t->spec, &node->outputs.items[i].spec)) {
      status = df_invalid("output %d should be %s, got %s", i,
                          df_spec_text(&node->outputs.items[i].spec), df_spec_text(&t->spec));
    } else if (t->data != out[i]->data) {
      memcpy(out[i]->data, t->data, df_tensor_bytes(t));
    }
  }
  df_tensors_free(&made);
  return status;
}

static df_status run_kernel(df_loop_frame *frame, const df_node *node) {
  df_tensor headers[DF_MOST_STEP_OPERANDS], *in[DF_MOST_STEP_OPERANDS];
  int inputs = 0, count;
  for (; inputs < node->inputs.count; inputs++) {
    in[inputs] = tensor_for(frame, df_input(node, inputs), &headers[inputs]);
  }
  for (count = inputs; count - inputs < node->outputs.count; count++) {
    in[count] = tensor_for(frame, df_result(node, count - inputs), &headers[count]);
  }
  df_tensor **out = in + inputs;
  // A kernel writes in place only over a tensor that nobody else holds.
  bool in_place = inputs > 0 && count > inputs && in[0] == headers && in[0]->data == out[0]->data;
  if (in_place) headers->object.refs = 1;
  df_status status;
  if (node->settled && node->op->storage <= DF_OUTPUTS_IN_PLACE && count == inputs + 1) {
    df_kernel k = {node->op, node->attrs, in, inputs, out, .output_count = 1};
    status = df_kernel_launch(&k, &out[0]->spec);
  } else {
    status = evaluate(node, in, inputs, out);
  }
  for (int i = in_place; i < count; i++) df_release(in[i]);
  return status;
}

// The routine does the step itself, once the list is long enough. Anything else is an error.
static df_status make_room(df_loop_frame *frame, const df_node *node) {
  int slot = df_place_of(frame->plan, df_input(node, 0))->slot;
  df_list *list = df_list_of(frame->k->out[slot]);
  if (!frame->plan->variables[slot].is_invariant) list->count = frame->slots[slot].count;
  int64_t wanted = -1;
  if (node->op == &df_op_tensor_list_push_back) {
    if (list->limit < 0 || list->count < list->limit) wanted = (int64_t)list->count + 1;
  } else if (node->op == &df_op_tensor_list_resize ||
             (node->op == &df_op_tensor_list_set_item && node->attrs[0].i)) {
    df_tensor header, *given = tensor_for(frame, df_input(node, 1), &header);
    wanted = df_tensor_int(given, 0);
    df_release(given);
    if (node->op == &df_op_tensor_list_set_item && wanted >= 0) {
      wanted = wanted < list->count ? list->count : wanted + 1;
    }
  }
  if (wanted < 0 || wanted > INT32_MAX) return run_kernel(frame, node);
  DF_TRY(df_list_resize(list, (int32_t)wanted));
  point_at_list(&frame->slots[slot], list);
  return DF_OK;
}

int df_run_loop_step(df_loop_frame *frame, int32_t step, int32_t unused) {
  (void)unused;
  const df_loop_step *s = &frame->plan->steps.items[step];
  df_status status = (s->kind == DF_STEP_LIST ? make_room : run_kernel)(frame, s->node);
  if (status != DF_OK) frame->k->failed = s->node;
  return status != DF_OK;
}

// Makes a list ready for the routine. `usable` is false if its elements are not what that expects.
static df_status prepare_list(df_tensor **handle, const df_loop_variable *variable, bool *usable) {
  const df_object *held = *(df_object **)(*handle)->data;
  df_spec wanted = df_spec_content(&(*handle)->spec);
  *usable = df_is(held, &df_list_class) &&
            (!variable->content || !wanted.dtype || df_spec_fits(variable->content, &wanted));
  if (!*usable || !variable->content) return DF_OK;
  df_list *list = df_list_of(*handle);
  if (!variable->is_invariant || list->is_blank) {
    if (!(list = df_list_edit(handle))) return df_error_code();
    df_list_flatten(list, variable->content);
  }
  *usable = df_list_is_flat(list, variable->content);
  return DF_OK;
}

// Moves the inputs to the outputs, where the routine changes them. If it cannot take them, this
// activation becomes one of the While itself.
static df_status take_state(df_kernel *k, const df_loop_plan *plan) {
  for (int i = 0; i < k->input_count; i++) {
    df_tensor *t = k->in[i];
    bool usable = true;
    if (is_list(t)) {
      DF_TRY(prepare_list(&k->in[i], &plan->variables[i], &usable));
    } else if (!plan->variables[i].is_invariant && !df_tensor_is_exclusive(t)) {
      df_tensor *copy = df_tensor_from(&t->spec, t->data);
      if (!copy) return df_error_code();
      df_release(t);
      k->in[i] = copy;
    }
    if (usable) continue;
    k->op = plan->node->op;
    k->attrs = plan->node->attrs;
    return DF_OK;
  }
  for (int i = 0; i < k->input_count; i++) {
    k->out[i] = k->in[i];
    k->in[i] = NULL;
  }
  k->phase = 1;
  return DF_OK;
}

static df_status fill_slot(df_loop_slot *slot, const df_tensor *t, const df_spec *content) {
  if (is_list(t)) {
    point_at_list(slot, df_list_of(t));
    return DF_OK;
  }
  slot->data = t->data;
  if (!content) return DF_OK;
  df_variable *variable = df_tensor_object(t, &df_variable_class);
  if (!variable || !(slot->value = df_variable_read(variable))) return df_error_code();
  slot->data = slot->value->data;
  if (df_spec_equal(&slot->value->spec, content)) return DF_OK;
  return df_invalid("the variable is %s, not %s", df_spec_text(&slot->value->spec),
                    df_spec_text(content));
}

static df_status iterate(df_loop_frame *frame, const df_fusion *fusion) {
  const df_kernel *k = frame->k;
  const df_loop_variable *variables = frame->plan->variables;
  for (int i = 0; i < k->output_count; i++) {
    DF_TRY(fill_slot(&frame->slots[i], k->out[i], variables[i].content));
  }
  int64_t limit = 1 + MOST_WORK / (1 + frame->plan->work);
  df_routine *routine = (df_routine *)df_module_function(fusion->code.module, fusion->code.entry);
  int outcome = routine((void **)frame, limit < MOST_ITERATIONS ? (int)limit : MOST_ITERATIONS, 0);
  for (int i = 0; i < k->output_count; i++) {
    if (!is_list(k->out[i]) || variables[i].is_invariant || !variables[i].content) continue;
    df_list_of(k->out[i])->count = frame->slots[i].count;
  }
  return outcome == DF_LOOP_FAILED  ? df_error_code()
         : outcome == DF_LOOP_ENDED ? DF_OK
                                    : DF_SUSPENDED;
}

df_status df_launch_loop(df_kernel *k) {
  const df_fusion *fusion = k->attrs[0].object;
  const df_loop_plan *plan = fusion->loop;
  if (k->phase == 0) DF_TRY(take_state(k, plan));
  if (k->op != &df_fused_loop) return k->op->kernel(k);
  size_t bytes = sizeof(df_loop_frame) + (size_t)k->output_count * sizeof(df_loop_slot);
  char *scratch = df_alloc((uint64_t)plan->scratch_bytes + bytes);
  if (!scratch) return df_error_code();
  df_loop_frame *frame = (df_loop_frame *)(scratch + plan->scratch_bytes);
  df_zero(frame, bytes);
  frame->k = k;
  frame->plan = plan;
  frame->scratch = scratch;
  df_status status = iterate(frame, fusion);
  for (int i = 0; i < k->output_count; i++) df_release(frame->slots[i].value);
  df_free(scratch);
  return status;
}
