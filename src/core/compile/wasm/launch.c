#include "compile/wasm/launch.h"

#include <string.h>

#include "base/parallel.h"
#include "compile/wasm/routines.h"
#include "kernels/epilogue.h"
#include "kernels/loops.h"
#include "ops/math/reduce.h"
#include "value/variable.h"

// An engine swaps in its optimised code only between calls, so no call does more than this.
enum { ELEMENTS_AT_ONCE = 16384 };

static df_routine *routine_of(const df_fusion *fusion) {
  return (df_routine *)df_module_function(fusion->code.module, fusion->code.entry);
}

static void point_at(void **pointers, df_tensor *const *tensors, int count) {
  for (int i = 0; i < count; i++) pointers[i] = tensors[i]->data;
}

static int count_parts(const df_fusion *fusion) {
  return df_parallel_parts((int64_t)fusion->domain.size * (2 + df_fusion_node_count(fusion)) / 12);
}

// One pass of an elementwise routine over its domain.
typedef struct invocation {
  df_epilogue epilogue;
  const df_fusion *fusion;
  int32_t done;  // how many elements the epilogue has computed
  void *pointers[DF_MOST_FUSED_OPERANDS];
} invocation;

// The inputs of the fusion are those of the node from `first` on.
static void prepare(invocation *call, const df_kernel *k, int first) {
  call->fusion = k->attrs[0].object;
  call->done = 0;
  int inputs = call->fusion->inputs.count;
  point_at(call->pointers, k->in + first, inputs);
  point_at(call->pointers + inputs, k->out, k->output_count);
}

static void run_range(invocation *call, int32_t begin, int32_t end) {
  int32_t step = end - begin, grain = call->fusion->domain.grain;
  if (step > ELEMENTS_AT_ONCE) step = df_most(1, ELEMENTS_AT_ONCE / grain) * grain;
  for (; begin < end; begin += step) {
    routine_of(call->fusion)(call->pointers, begin, df_least(begin + step, end));
  }
}

static void run_part(void *context, int part, int parts) {
  invocation *call = context;
  int32_t size = call->fusion->domain.size, grain = call->fusion->domain.grain;
  run_range(call, df_part_start(size, grain, part, parts),
            df_part_start(size, grain, part + 1, parts));
}

static void run_rest(invocation *call) {
  int parts = count_parts(call->fusion);
  if (parts > 1) {
    df_parallel_for(parts, run_part, call);
  } else {
    run_range(call, call->done, call->fusion->domain.size);
  }
}

df_status df_launch_elementwise(df_kernel *k) {
  invocation call;
  prepare(&call, k, 0);
  run_rest(&call);
  return DF_OK;
}

// Runs the routine on the rows of the product that are complete, while they are in the cache.
static void follow_product(df_epilogue *epilogue, const float *end) {
  enum { LEAST_ELEMENTS = 1024 };
  invocation *call = (invocation *)epilogue;
  int32_t ready = (int32_t)(end - (const float *)call->pointers[0]);
  // Workers complete the rows in any order, so then the routine waits for all of them.
  if (df_threaded || ready - call->done < LEAST_ELEMENTS) return;
  ready -= ready % call->fusion->domain.grain;
  run_range(call, call->done, ready);
  call->done = ready;
}

static void run_epilogue(df_epilogue *epilogue, int begin, int end) {
  run_range((invocation *)epilogue, begin, end);
}

df_status df_launch_product(df_kernel *k) {
  invocation call;
  prepare(&call, k, 1);
  call.pointers[0] = k->out[0]->data;
  call.epilogue = (df_epilogue){follow_product, run_epilogue, call.fusion->domain.grain, false};
  const df_node *product = call.fusion->producer;
  DF_TRY(product->op->kernel(&(df_kernel){.op = product->op,
                                          .attrs = product->attrs,
                                          .in = k->in,
                                          .input_count = 2,
                                          .out = k->out,
                                          .output_count = 1,
                                          .epilogue = &call.epilogue}));
  if (!call.epilogue.is_done) run_rest(&call);
  return DF_OK;
}

// The variable is locked throughout. Its tensor is overwritten if nothing shares it but this node's
// own inputs.
df_status df_launch_assign(df_kernel *k) {
  df_variable *variable = df_tensor_object(k->in[k->input_count - 1], &df_variable_class);
  if (!variable) return df_error_code();
  bool accumulates = ((const df_fusion *)k->attrs[0].object)->accumulates;
  DF_TRY(accumulates ? df_variable_check(variable) : df_variable_check_free(variable));
  df_tensor *old = variable->value;
  uint32_t reads = 0;
  for (int i = 0; i < k->input_count; i++) reads += k->in[i] == old;
  bool in_place = df_atomic_load(&old->object.refs) == 1 + reads && !old->tag && !old->base;
  if (in_place) df_tensor_will_change(old);
  for (int i = 0; i < k->output_count; i++) {
    if (k->out[i]) continue;
    DF_TRY(df_kernel_give(k, i, i == 0 && in_place ? df_retain(old) : df_tensor_new(&k->specs[i])));
  }
  invocation call;
  prepare(&call, k, 0);
  if (accumulates) call.pointers[k->input_count - 1] = old->data;
  run_rest(&call);
  df_variable_store(variable, df_retain(k->out[0]),
                    accumulates ? DF_WRITE_ADDS : DF_WRITE_SETS_ALL);
  return DF_OK;
}

// The routine writes a block into scratch memory, which is reduced while it is in the cache.
typedef struct reduction {
  const df_kernel *k;
  const df_reducer *reducer;
  char *blocks;   // one for each part
  char *results;  // the output; or if the reduced axes are the first, a partial result per block
} reduction;

static void reduce_part(void *context, int part, int parts) {
  const reduction *r = context;
  const df_kernel *k = r->k;
  const df_fusion *fusion = k->attrs[0].object;
  df_axis axis = fusion->axis;
  int width = r->reducer->size, block = fusion->block;
  // The domain may have channels that the reduced value lacks.
  int32_t size = axis.outer * axis.length * axis.inner, scale = fusion->domain.size / size;
  void *pointers[DF_MOST_FUSED_OPERANDS];
  point_at(pointers, k->in, k->input_count);
  point_at(pointers + k->input_count, k->out, k->output_count);
  char *scratch = r->blocks + part * block * width;
  int32_t end = df_part_start(size, block, part + 1, parts);
  for (int32_t begin = df_part_start(size, block, part, parts); begin < end; begin += block) {
    int32_t count = df_least(block, end - begin);
    pointers[k->input_count] = scratch - begin * width;
    routine_of(fusion)(pointers, begin * scale, (begin + count) * scale);
    df_axis piece = {1, axis.outer > 1 ? axis.length : count / axis.inner, axis.inner};
    piece.outer = count / (piece.length * piece.inner);
    int at = axis.outer > 1 ? begin / axis.length : begin / block * axis.inner;
    df_reduce_axis(r->reducer, r->results + at * width, scratch, piece);
  }
}

df_status df_launch_reduce(df_kernel *k) {
  const df_fusion *fusion = k->attrs[0].object;
  const df_reducer *reducer = fusion->consumer->op->reduction->reducers[k->out[0]->spec.dtype];
  df_axis axis = fusion->axis;
  int block_bytes = fusion->block * reducer->size, parts = count_parts(fusion);
  char *scratch = k->out[k->output_count - 1]->data;
  reduction r = {k, reducer, parts > 1 ? df_alloc((uint64_t)parts * block_bytes) : scratch,
                 axis.outer > 1 ? k->out[0]->data : scratch + block_bytes};
  if (!r.blocks) return df_error_code();
  df_parallel_for(parts, reduce_part, &r);
  if (parts > 1) df_free(r.blocks);
  axis.length = (axis.length * axis.inner - 1) / fusion->block + 1;
  if (axis.outer == 1) df_reduce_axis(reducer, k->out[0]->data, r.results, axis);
  return DF_OK;
}
