#include "compile/plan/arena.h"

#include <string.h>

#include "compile/plan/fusion.h"

// A range of the arena, for a tensor's header and elements, or just the header of a view.
typedef struct block {
  int64_t offset, bytes;
} block;

typedef struct buffer {
  int reads;     // that are still to come
  bool escapes;  // it may outlive its readers, so it must come from the heap
  block block;
  struct buffer *base;  // of a view
  int views;            // how many views of it are alive
} buffer;

typedef struct planner {
  int *first;  // by node id: where its outputs start in `buffers`
  buffer *buffers;
  DF_VEC(block) holes;  // by offset; no two touch
  int64_t bytes;
} planner;

static buffer *buffer_of(const planner *p, df_value value) {
  return &p->buffers[p->first[value.node->id] + value.index];
}

static void remove_hole(planner *p, block *hole) {
  memmove(hole, hole + 1, sizeof *hole * (size_t)(p->holes.items + --p->holes.count - hole));
}

// Best fit: from the smallest hole that is large enough, or else from the end of the arena.
static block take_block(planner *p, int64_t bytes) {
  block *best = NULL;
  for (int i = 0; i < p->holes.count; i++) {
    block *hole = &p->holes.items[i];
    bool fits = hole->bytes >= bytes;
    if (best ? fits && hole->bytes < best->bytes : fits || hole->offset + hole->bytes == p->bytes) {
      best = hole;
    }
    if (hole->bytes == bytes) break;
  }
  block taken = {best ? best->offset : p->bytes, bytes};
  if (taken.offset + bytes > p->bytes) p->bytes = taken.offset + bytes;
  if (best) *best = (block){best->offset + bytes, best->bytes - bytes};
  if (best && best->bytes <= 0) remove_hole(p, best);
  return taken;
}

static df_status free_block(planner *p, block freed) {
  DF_TRY(df_vec_reserve(&p->holes, 1));
  block *at = p->holes.items + p->holes.count++;
  for (; at > p->holes.items && at[-1].offset > freed.offset; at--) *at = at[-1];
  *at = freed;
  if (at > p->holes.items) at--;
  for (int tries = 0; tries < 2 && at + 1 < p->holes.items + p->holes.count; tries++) {
    if (at->offset + at->bytes == at[1].offset) {
      at->bytes += at[1].bytes;
      remove_hole(p, at + 1);
    } else {
      at++;
    }
  }
  return DF_OK;
}

static df_status free_if_dead(planner *p, buffer *b) {
  if (b->reads > 0 || b->views > 0 || b->block.bytes == 0) return DF_OK;
  DF_TRY(free_block(p, b->block));
  b->block.bytes = 0;
  if (!b->base) return DF_OK;
  b->base->views--;
  return free_if_dead(p, b->base);
}

// Whether a node keeps no reference to an input, and writes into outputs that are allocated for it.
static bool only_computes(const df_node *node) {
  if (df_fusion_of(node)) return node->op != &df_fused_loop;
  for (int i = 0; i < node->outputs.count; i++) {
    if (!df_dtype_in(node->outputs.items[i].spec.dtype, DF_TENSORS)) return false;
  }
  return node->effects == DF_PURE && node->op->storage <= DF_OUTPUTS_VIEW;
}

static bool may_overwrite(const df_node *node, int output, int input) {
  const df_op *op = node->op;
  bool in_place = op == &df_fused || op == &df_fused_assign ||
                  (op->storage == DF_OUTPUTS_IN_PLACE && output == 0);
  return in_place &&
         df_spec_equal(&node->outputs.items[output].spec, df_spec_of(df_input(node, input)));
}

// Escape analysis. It visits the schedule backwards, so a node is the last reader of each input
// whose `reads` is still zero.
static void find_escapes(const planner *p, const df_node *node) {
  bool computes = only_computes(node);
  for (int i = 0; i < node->outputs.count; i++) {
    const df_spec *spec = &node->outputs.items[i].spec;
    buffer_of(p, df_result(node, i))->escapes |=
        !computes || !node->settled || !df_dtype_in(spec->dtype, DF_PLAIN) ||
        !df_spec_is_defined(spec) || (node->op == &df_fused_assign && i == 0);
  }
  bool escapes = node->outputs.count > 0 && buffer_of(p, df_result(node, 0))->escapes;
  // An output on the heap can be made in place only in an input that is there too.
  bool wants_input = escapes && node->op->storage == DF_OUTPUTS_IN_PLACE;
  for (int i = 0; i < node->inputs.count; i++) {
    buffer *input = buffer_of(p, df_input(node, i));
    bool given = wants_input && input->reads == 0 && may_overwrite(node, 0, i);
    wants_input &= !given;
    input->escapes |=
        !computes || given || (node->op->storage == DF_OUTPUTS_VIEW && escapes && i == 0);
    input->reads++;
  }
}

static void allocate_output(planner *p, df_node *node, int index) {
  df_output *output = &node->outputs.items[index];
  buffer *b = buffer_of(p, df_result(node, index));
  int64_t bytes = df_spec_size(&output->spec) * (int64_t)df_dtype_size(output->spec.dtype);
  if (node->op->storage == DF_OUTPUTS_VIEW) {
    buffer *of = buffer_of(p, df_input(node, 0));
    if (of->block.bytes == 0) return;
    b->base = of->base ? of->base : of;
    b->base->views++;
    bytes = 0;
  }
  for (int i = 0; i < node->inputs.count && b->block.bytes == 0; i++) {
    buffer *input = buffer_of(p, df_input(node, i));
    if (input->reads > 0 || input->views > 0 || input->base || !may_overwrite(node, index, i)) {
      continue;
    }
    b->block = input->block;
    input->block.bytes = 0;
  }
  if (b->block.bytes == 0) {
    b->block =
        take_block(p, DF_TENSOR_HEADER + (bytes + DF_ALIGNMENT - 1) / DF_ALIGNMENT * DF_ALIGNMENT);
  }
  output->arena_offset = (int32_t)(b->block.offset + DF_TENSOR_HEADER);
}

static df_status allocate_outputs(planner *p, df_node *node) {
  for (int i = 0; i < node->inputs.count; i++) buffer_of(p, df_input(node, i))->reads--;
  for (int i = 0; i < node->outputs.count; i++) {
    if (!buffer_of(p, df_result(node, i))->escapes) allocate_output(p, node, i);
  }
  for (int i = 0; i < node->inputs.count; i++) {
    DF_TRY(free_if_dead(p, buffer_of(p, df_input(node, i))));
  }
  for (int i = 0; i < node->outputs.count; i++) {
    DF_TRY(free_if_dead(p, buffer_of(p, df_result(node, i))));
  }
  return DF_OK;
}

static df_status assign_offsets(planner *p, df_graph *function) {
  int values = 0;
  for (int i = 0; i < function->nodes.count; i++) {
    p->first[i] = values;
    values += function->nodes.items[i]->outputs.count;
  }
  p->buffers = df_new(buffer, values);
  if (!p->buffers) return df_error_code();
  for (int i = 0; i < function->results.count; i++) {
    *buffer_of(p, function->results.items[i]) = (buffer){.reads = 1, .escapes = true};
  }
  const df_nodes *order = &function->targets;
  for (int i = order->count; i-- > 0;) find_escapes(p, order->items[i]);
  for (int i = 0; i < order->count; i++) DF_TRY(allocate_outputs(p, order->items[i]));
  // No arena of this size can be had, so then every tensor comes from the heap.
  function->arena_bytes = p->bytes <= INT32_MAX ? (int32_t)p->bytes : INT32_MAX;
  return DF_OK;
}

df_status df_plan_arena(df_graph *function) {
  planner p = {.first = df_new(int, function->nodes.count)};
  df_status status = p.first ? assign_offsets(&p, function) : df_error_code();
  df_free(p.first);
  df_free(p.buffers);
  df_vec_free(&p.holes);
  return status;
}
