#include "compile/fusion.h"

#include <string.h>

#include "base/parallel.h"
#include "graph/kernel.h"
#include "kernels/epilogue.h"
#include "kernels/loops.h"
#include "ops/math/reduce.h"
#include "value/variable.h"

// An engine swaps in its optimised code only between calls, so no call does more than this.
enum { ELEMENTS_AT_ONCE = 16384, STEPS_AT_ONCE = 4096 };

typedef int routine(void **pointers, int32_t begin, int32_t end);

static void clear_fusion(void *object) {
  df_fusion *fusion = object;
  df_release(fusion->module);
  df_vec_free(&fusion->members);
}

static const df_class fusion_class = {.name = "fusion", .clear = clear_fusion};
static const df_attr_def attrs[] = {DF_ATTR_REQUIRED("fusion", DF_ATTR_OPAQUE), {0}};

df_fusion *df_fusion_new(df_module *module) {
  df_fusion *fusion = df_object_new(df_fusion, &fusion_class);
  if (fusion) fusion->module = df_retain(module);
  return fusion;
}

const df_fusion *df_fusion_of(const df_node *node) {
  return node->op->attrs == attrs ? node->attrs[0].object : NULL;
}

static routine *routine_of(const df_fusion *fusion) {
  return (routine *)df_module_function(fusion->module, fusion->routine);
}

static void point_at(void **pointers, df_tensor *const *tensors, int count) {
  for (int i = 0; i < count; i++) pointers[i] = tensors[i]->data;
}

static int count_parts(const df_fusion *fusion) {
  return df_parallel_parts((int64_t)fusion->size * (2 + fusion->members.count) / 12);
}

// One run of a routine over its elements.
typedef struct sweep {
  df_epilogue epilogue;
  const df_fusion *fusion;
  int32_t done;
  void *pointers[DF_MOST_POINTERS];
} sweep;

static void run_range(sweep *s, int32_t begin, int32_t end) {
  int32_t step = end - begin, grain = s->fusion->grain;
  if (step > ELEMENTS_AT_ONCE) step = df_most(1, ELEMENTS_AT_ONCE / grain) * grain;
  for (; begin < end; begin += step) {
    routine_of(s->fusion)(s->pointers, begin, df_least(begin + step, end));
  }
}

static void run_part(void *context, int part, int parts) {
  sweep *s = context;
  int32_t size = s->fusion->size, grain = s->fusion->grain;
  run_range(s, df_part_start(size, grain, part, parts),
            df_part_start(size, grain, part + 1, parts));
}

// The routine is given the inputs from `first` on.
static void begin_sweep(sweep *s, const df_kernel *k, int first) {
  s->fusion = k->attrs[0].object;
  s->done = 0;
  point_at(s->pointers, k->in + first, k->input_count - first);
  point_at(s->pointers + k->input_count - first, k->out, k->output_count);
}

static df_status end_sweep(sweep *s) {
  int parts = count_parts(s->fusion);
  if (parts > 1) {
    df_parallel_for(parts, run_part, s);
  } else {
    run_range(s, s->done, s->fusion->size);
  }
  return DF_OK;
}

static df_status fused_kernel(df_kernel *k) {
  sweep s;
  begin_sweep(&s, k, 0);
  return end_sweep(&s);
}

const df_op df_fused = {
    .name = "Fused", .attrs = attrs, .storage = DF_OUTPUTS_IN_PLACE, .kernel = fused_kernel};

static void follow_product(df_epilogue *epilogue, const float *end) {
  enum { LEAST_ELEMENTS = 1024 };
  sweep *s = (sweep *)epilogue;
  int32_t ready = (int32_t)(end - (const float *)s->pointers[0]);
  if (ready - s->done < LEAST_ELEMENTS) return;
  ready -= ready % s->fusion->grain;
  run_range(s, s->done, ready);
  s->done = ready;
}

// With workers the product is made in no order, so the routine waits for all of it.
static df_status product_kernel(df_kernel *k) {
  sweep s;
  begin_sweep(&s, k, 1);
  s.pointers[0] = k->out[0]->data;
  s.epilogue.advance = follow_product;
  const df_node *product = s.fusion->members.items[0];
  DF_TRY(product->op->kernel(&(df_kernel){.op = product->op,
                                          .attrs = product->attrs,
                                          .in = k->in,
                                          .input_count = 2,
                                          .out = k->out,
                                          .output_count = 1,
                                          .epilogue = df_threaded ? NULL : &s.epilogue}));
  return end_sweep(&s);
}

const df_op df_fused_product = {.name = "FusedProduct", .attrs = attrs, .kernel = product_kernel};

// The variable is locked throughout. Its tensor is overwritten if nothing shares it but this node's
// own inputs.
static df_status assign_kernel(df_kernel *k) {
  df_variable *variable = df_tensor_object(k->in[k->input_count - 1], &df_variable_class);
  if (!variable) return df_error_code();
  df_tensor *old = variable->value;
  uint32_t reads = 0;
  for (int i = 0; i < k->input_count; i++) reads += k->in[i] == old;
  bool in_place = df_load(&old->object.refs) == 1 + reads && !old->tag && !old->base;
  for (int i = 0; i < k->output_count; i++) {
    if (k->out[i]) continue;
    DF_TRY(df_kernel_give(k, i, i == 0 && in_place ? df_retain(old) : df_tensor_new(&k->specs[i])));
  }
  sweep s;
  begin_sweep(&s, k, 0);
  s.pointers[k->input_count - 1] = old->data;
  DF_TRY(end_sweep(&s));
  df_write write = s.fusion->accumulates ? DF_WRITE_ADDS : DF_WRITE_SETS_ALL;
  df_variable_store(variable, df_retain(k->out[0]), write);
  return DF_OK;
}

const df_op df_fused_assign = {.name = "FusedAssign",
                               .attrs = attrs,
                               .effects = DF_WRITES,
                               .storage = DF_OUTPUTS_OWN,
                               .kernel = assign_kernel};

// A block holds whole runs of what is reduced, or else its result is one of several partial ones,
// which follow it in the scratch memory.
typedef struct reduction {
  const df_kernel *k;
  char *blocks;  // one for each part
  char *results;
} reduction;

static void reduce_part(void *context, int part, int parts) {
  const reduction *r = context;
  const df_kernel *k = r->k;
  const df_fusion *fusion = k->attrs[0].object;
  df_axis axis = fusion->axis;
  int width = fusion->reducer->size, block = fusion->block;
  void *pointers[DF_MOST_POINTERS];
  point_at(pointers, k->in, k->input_count);
  point_at(pointers + k->input_count, k->out, k->output_count);
  char *scratch = r->blocks + part * block * width;
  int32_t end = df_part_start(fusion->size, block, part + 1, parts);
  for (int32_t begin = df_part_start(fusion->size, block, part, parts); begin < end;
       begin += block) {
    int32_t count = df_least(block, end - begin);
    pointers[k->input_count] = scratch - begin * width;
    routine_of(fusion)(pointers, begin, begin + count);
    df_axis piece = {1, axis.outer > 1 ? axis.length : count / axis.inner, axis.inner};
    piece.outer = count / (piece.length * piece.inner);
    int at = axis.outer > 1 ? begin / axis.length : begin / block * axis.inner;
    df_reduce_axis(fusion->reducer, r->results + at * width, scratch, piece);
  }
}

static df_status reduce_kernel(df_kernel *k) {
  const df_fusion *fusion = k->attrs[0].object;
  df_axis axis = fusion->axis;
  int block_bytes = fusion->block * fusion->reducer->size, parts = count_parts(fusion);
  char *scratch = k->out[k->output_count - 1]->data;
  reduction r = {k, parts > 1 ? df_alloc((uint64_t)parts * block_bytes) : scratch,
                 axis.outer > 1 ? k->out[0]->data : scratch + block_bytes};
  if (!r.blocks) return df_error_code();
  df_parallel_for(parts, reduce_part, &r);
  if (parts > 1) df_free(r.blocks);
  axis.length = (fusion->size - 1) / fusion->block + 1;
  if (axis.outer == 1) df_reduce_axis(fusion->reducer, k->out[0]->data, r.results, axis);
  return DF_OK;
}

const df_op df_fused_reduce = {.name = "FusedReduce", .attrs = attrs, .kernel = reduce_kernel};

// The input of a reduction as [outer, length, inner]. False unless its axes are adjacent.
static bool find_axis(const df_node *node, df_axis *axis) {
  const df_spec *spec = df_spec_of(df_input(node, 0));
  const df_tensor *axes = df_constant_of(df_input(node, 1));
  if (!axes || axes->size == 0) return false;
  int first = spec->rank, last = 0;
  for (int i = 0; i < axes->size; i++) {
    int at = (int)(df_tensor_int(axes, i) + spec->rank) % spec->rank;
    first = df_least(first, at);
    last = df_most(last, at);
  }
  *axis = (df_axis){1, 1, 1};
  for (int i = 0; i < spec->rank; i++) {
    *(i < first ? &axis->outer : i <= last ? &axis->length : &axis->inner) *= spec->dims[i];
  }
  return last - first + 1 == axes->size;
}

int32_t df_fusion_reduce(df_fusion *fusion, const df_node *node) {
  enum { BLOCK = 4096, LARGEST_BLOCK = 8 * BLOCK, LEAST_ROWS = 8 };
  const df_reducer *const *reducers = node->op->reduction ? node->op->reduction->reducers : NULL;
  df_axis axis;
  if (!reducers || !find_axis(node, &axis)) return 0;
  int64_t unit = (int64_t)axis.inner * (axis.outer > 1 ? axis.length : LEAST_ROWS), block = unit;
  while (block <= LARGEST_BLOCK && block % fusion->grain != 0) block += unit;
  if (block < BLOCK) block *= BLOCK / block;
  if (block > LARGEST_BLOCK || 2 * block > fusion->size) return 0;
  fusion->reducer = reducers[df_spec_of(df_input(node, 0))->dtype];
  fusion->axis = axis;
  fusion->block = (int32_t)block;
  return fusion->block + (axis.outer > 1 ? 0 : (fusion->size / fusion->block + 1) * axis.inner);
}

static df_status loop_kernel(df_kernel *k) {
  void *pointers[DF_MOST_POINTERS];
  point_at(pointers, k->out, k->output_count);
  for (int i = 0; i < k->input_count && k->phase == 0; i++) {
    memcpy(k->out[i]->data, k->in[i]->data, df_tensor_bytes(k->in[i]));
  }
  k->phase = 1;
  return routine_of(k->attrs[0].object)(pointers, STEPS_AT_ONCE, 0) ? DF_SUSPENDED : DF_OK;
}

const df_op df_fused_loop = {.name = "FusedLoop", .attrs = attrs, .kernel = loop_kernel};
