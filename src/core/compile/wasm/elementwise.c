// The routine of an elementwise fusion: a loop over the rows of its domain, around an unrolled SIMD
// loop along the positions of a row. A flat domain is one row.
#include "compile/plan/channels.h"
#include "compile/wasm/channels.h"
#include "compile/wasm/routines.h"
#include "kernels/loops.h"

enum { BEGIN = 1, END };  // parameters

// So one iteration of the inner loop is at most a grain of a flat domain.
enum { UNROLLED_VECTORS = DF_GRAIN_BYTES / 16 };

// An input, an output or the result of a member, as the loop holds it.
typedef struct held {
  df_fused_operand operand;
  int channels;  // its elements for each position
  bool uniform;  // one local serves for all of a row
  int first;     // its first local,
  int spread;    // and once it is needed, that of a copy with an element for each channel

  // Of an input or an output.
  int base, pointer;  // locals: the addresses of its first element, and of the next one
  bool advances;      // along a row; otherwise a row reads just one of its positions
} held;

typedef struct loop_nest {
  df_emitter e;
  const df_fusion *fusion;
  held *values;  // the inputs, then the outputs, then the members
  int input_count, operand_count;
  int channels, row_axis, step;  // `step` is the positions of one iteration
} loop_nest;

static void emit_increment(df_code *code, int local, int32_t by) {
  df_emit_get(code, local);
  df_emit_with_int(code, WASM_I32_ADD, by);
  df_emit_set(code, local);
}

static int32_t width_of(const held *h) {
  return (int32_t)df_dtype_size(df_spec_of(h->operand.value)->dtype);
}

// Adds `stride` times the index on the stack to the address under it.
static void emit_index(df_code *code, int32_t stride) {
  df_emit_with_int(code, WASM_I32_MUL, stride);
  df_emit(code, WASM_I32_ADD);
}

// Points an operand at its element for BEGIN, which is the start of a row or of a grain.
static void emit_seek(loop_nest *nest, held *h) {
  df_code *code = &nest->e.code;
  const df_domain *domain = &nest->fusion->domain;
  df_emit_get(code, h->base);
  if (h->operand.axes != (1U << domain->rank) - 1) {
    int32_t inner = 1, stride = width_of(h);
    for (int axis = 0; axis < domain->rank; inner *= domain->dims[axis++]) {
      if (!(h->operand.axes >> axis & 1)) continue;
      bool is_outermost = axis == domain->rank - 1;
      if (axis > nest->row_axis || is_outermost) {
        df_emit_get(code, BEGIN);
        df_emit_with_int(code, WASM_I32_DIV_U, inner);
        if (!is_outermost) df_emit_with_int(code, WASM_I32_REM_U, domain->dims[axis]);
        emit_index(code, stride);
      }
      stride *= domain->dims[axis];
    }
  } else {
    df_emit_get(code, BEGIN);
    emit_index(code, width_of(h));
  }
  h->pointer = df_emit_keep(code, WASM_I32);
}

static void emit_load(loop_nest *nest, held *h, int positions) {
  df_emitter *e = &nest->e;
  int count = positions * h->channels;
  h->first = df_emitter_declare(e, h->operand.value, df_vectors_for(e, count), false);
  h->spread = 0;
  df_emit_load(e, h->operand.value, h->pointer, count);
}

// Starts an operand on the row at BEGIN. One that does not advance is loaded here.
static void emit_start(loop_nest *nest, held *h) {
  df_emitter *e = &nest->e;
  emit_seek(nest, h);
  if (h->uniform) {
    df_emit_splat(e, h->operand.value, h->pointer);
    h->first = df_emitter_local(e, h->operand.value, 0);
  } else if (!h->advances) {
    emit_load(nest, h, 1);
    h->first = df_emit_for_each_position(e, h->operand.value, nest->step, nest->channels);
  }
}

// Binds `value` to its locals, laid out for a member or an output that has `shape`. One input can
// be held twice, if members read it along different axes.
static void bind(loop_nest *nest, df_value value, const df_spec *shape, int positions) {
  uint32_t spans = df_axes_among(df_spec_of(value), shape);
  for (int i = nest->operand_count + nest->fusion->members.count; i-- > 0;) {
    held *h = &nest->values[i];
    if (!df_same_value(h->operand.value, value)) continue;
    if (i < nest->input_count && h->operand.spans != spans) continue;
    df_emitter_bind(&nest->e, value, h->first, h->uniform);
    bool has_channels = df_spec_size(shape) == nest->fusion->domain.size;
    if (h->uniform || !has_channels || h->channels == nest->channels) return;
    if (!h->spread)
      h->spread = df_emit_for_each_channel(&nest->e, value, positions, nest->channels);
    df_emitter_bind(&nest->e, value, h->spread, false);
    return;
  }
}

static void emit_member(loop_nest *nest, held *h, int positions) {
  const df_node *node = h->operand.value.node;
  for (int i = 0; i < df_member_operands(node); i++) {
    bind(nest, df_input(node, i), df_member_shape(node), positions);
  }
  if (df_side_with_channels(node)) {
    df_emit_channel_node(&nest->e, node, positions, nest->channels);
  } else {
    df_emit_node(&nest->e, node, positions * h->channels);
  }
  h->first = df_emitter_local(&nest->e, h->operand.value, 0);
  h->spread = 0;
}

// Every load comes before any store, so an output may lie where an input does.
static void emit_positions(loop_nest *nest, int positions) {
  for (int i = 0; i < nest->input_count; i++) {
    if (nest->values[i].advances) emit_load(nest, &nest->values[i], positions);
  }
  for (int i = 0; i < nest->fusion->members.count; i++) {
    emit_member(nest, &nest->values[nest->operand_count + i], positions);
  }
  for (int i = nest->input_count; i < nest->operand_count; i++) {
    const held *h = &nest->values[i];
    bind(nest, h->operand.value, df_spec_of(h->operand.value), positions);
    df_emit_store(&nest->e, h->operand.value, h->pointer, positions * h->channels);
  }
}

// Computes as many elements as local `left` says: a step at a time, and then the remainder that a
// row of `length` positions has, if the range reaches that far.
static void emit_row(loop_nest *nest, int left, int32_t length) {
  df_code *code = &nest->e.code;
  int step = nest->step, elements = step * nest->channels;
  if (length >= step) {
    df_emit_get(code, left);
    df_emit_with_int(code, WASM_I32_GE_S, elements);
    df_emit(code, WASM_IF, WASM_VOID, WASM_LOOP, WASM_VOID);
    emit_positions(nest, step);
    for (int i = 0; i < nest->operand_count; i++) {
      const held *h = &nest->values[i];
      if (h->advances) emit_increment(code, h->pointer, step * h->channels * width_of(h));
    }
    emit_increment(code, left, -elements);
    df_emit_get(code, left);
    df_emit_with_int(code, WASM_I32_GE_S, elements);
    df_emit(code, WASM_BR_IF, 0, WASM_END, WASM_END);
  }
  if (length % step == 0) return;
  df_emit_get(code, left);
  df_emit(code, WASM_IF, WASM_VOID);
  emit_positions(nest, length % step);
  df_emit(code, WASM_END);
}

static bool is_same_in_each_row(const loop_nest *nest, const held *h) {
  return !h->advances && h->operand.axes >> nest->row_axis == 0;
}

static void emit_rows(loop_nest *nest) {
  df_code *code = &nest->e.code;
  const df_domain *domain = &nest->fusion->domain;
  bool flat = domain->rank <= nest->row_axis + 1;
  int32_t elements = flat ? domain->size : domain->grain;
  if (!flat) df_emit(code, WASM_LOOP, WASM_VOID);
  for (int i = 0; i < nest->operand_count; i++) {
    if (!is_same_in_each_row(nest, &nest->values[i])) emit_start(nest, &nest->values[i]);
  }
  int left = df_code_local(code, WASM_I32);
  if (flat) {
    df_emit(code, WASM_GET, END, WASM_GET, BEGIN, WASM_I32_SUB);
  } else {
    df_emit_int(code, elements);
  }
  df_emit_set(code, left);
  emit_row(nest, left, elements / nest->channels);
  if (flat) return;
  emit_increment(code, BEGIN, elements);
  df_emit(code, WASM_GET, BEGIN, WASM_GET, END, WASM_I32_LT_S, WASM_BR_IF, 0, WASM_END);
}

static void open_operand(loop_nest *nest, int index, const df_fused_operand *operand) {
  held *h = &nest->values[index];
  *h = (held){.operand = *operand, .channels = operand->axes & 1 ? nest->channels : 1};
  h->base = df_emit_pointer(&nest->e, index);
  h->advances = nest->fusion->domain.rank == 0 || operand->axes >> nest->row_axis & 1;
  h->uniform = !h->advances && h->channels == 1;
  if (is_same_in_each_row(nest, h)) emit_start(nest, h);
}

static void emit_nest(loop_nest *nest) {
  const df_fusion *fusion = nest->fusion;
  int index = 0;
  for (int i = 0; i < fusion->inputs.count; i++)
    open_operand(nest, index++, &fusion->inputs.items[i]);
  for (int i = 0; i < fusion->outputs.count; i++)
    open_operand(nest, index++, &fusion->outputs.items[i]);
  for (int i = 0; i < fusion->members.count; i++) {
    df_value result = df_result(fusion->members.items[i], 0);
    bool has_channels = df_spec_size(df_spec_of(result)) == fusion->domain.size;
    nest->values[index++] =
        (held){.operand.value = result, .channels = has_channels ? nest->channels : 1};
  }
  emit_rows(nest);
}

int df_emit_elementwise(df_module *module, const df_fusion *fusion) {
  int operands = fusion->inputs.count + fusion->outputs.count, channels = fusion->domain.channels;
  loop_nest nest = {.e = df_emitter_open(module, fusion->is_wide),
                    .fusion = fusion,
                    .values = df_new(held, operands + fusion->members.count),
                    .input_count = fusion->inputs.count,
                    .operand_count = operands,
                    .channels = channels,
                    .row_axis = channels > 1};
  nest.step = nest.e.lane_count * df_most(1, UNROLLED_VECTORS / channels);
  nest.e.code.body.failed = !nest.values;
  if (nest.values) emit_nest(&nest);
  df_emit_int(&nest.e.code, 0);
  df_free(nest.values);
  return df_emitter_finish(&nest.e);
}
