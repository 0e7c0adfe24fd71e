// The routine of an elementwise fusion: a loop over the rows of its domain, around an unrolled SIMD
// loop along a row. A flat domain is one row.
#include "compile/wasm/emitter.h"
#include "compile/wasm/routines.h"

enum { BEGIN = 1, END };  // parameters

// So one iteration of the inner loop is a grain of a flat domain.
enum { UNROLLED_VECTORS = DF_GRAIN_BYTES / 16 };

// An operand as the loop walks through it.
typedef struct stream {
  df_value value;
  uint32_t axes;
  int base, pointer;  // locals: the addresses of its first element, and of the next one
  bool advances;      // along a row; otherwise a row reads just one of its elements
} stream;

typedef struct loop_nest {
  df_emitter e;
  const df_fusion *fusion;
  stream *streams;  // the inputs, then the outputs
  int count, input_count;
} loop_nest;

static void emit_with_int(df_code *code, uint8_t opcode, int32_t operand) {
  df_emit_int(code, operand);
  df_emit(code, opcode);
}

static void emit_increment(df_code *code, int local, int32_t by) {
  df_emit_get(code, local);
  emit_with_int(code, WASM_I32_ADD, by);
  df_emit_set(code, local);
}

static int32_t width_of(const stream *s) {
  return (int32_t)df_dtype_size(df_spec_of(s->value)->dtype);
}

static bool is_broadcast(const df_domain *domain, const stream *s) {
  return s->axes != (1U << domain->rank) - 1;
}

// Adds `stride` times the index on the stack to the address under it.
static void emit_index(df_code *code, int32_t stride) {
  emit_with_int(code, WASM_I32_MUL, stride);
  df_emit(code, WASM_I32_ADD);
}

// Points a stream at its element for position BEGIN, which is the start of a row or of a grain.
static void emit_seek(loop_nest *nest, const stream *s) {
  df_code *code = &nest->e.code;
  const df_domain *domain = &nest->fusion->domain;
  df_emit_get(code, s->base);
  if (is_broadcast(domain, s)) {
    int32_t inner = 1, stride = width_of(s);
    for (int axis = 0; axis < domain->rank; inner *= domain->dims[axis++]) {
      if (!(s->axes >> axis & 1)) continue;
      if (axis > 0) {
        df_emit_get(code, BEGIN);
        emit_with_int(code, WASM_I32_DIV_U, inner);
        emit_with_int(code, WASM_I32_REM_U, domain->dims[axis]);
        emit_index(code, stride);
      }
      stride *= domain->dims[axis];
    }
  } else {
    df_emit_get(code, BEGIN);
    emit_index(code, width_of(s));
  }
  df_emit_set(code, s->pointer);
}

// Every load comes before any store, so an output may lie where an input does.
static void emit_elements(loop_nest *nest, int count) {
  df_emitter *e = &nest->e;
  for (int i = 0; i < nest->input_count; i++) {
    const stream *s = &nest->streams[i];
    if (!s->advances) continue;
    df_emitter_declare(e, s->value, df_vectors_for(e, count), false);
    df_emit_load(e, s->value, s->pointer, count);
  }
  const df_nodes *members = &nest->fusion->members;
  for (int i = 0; i < members->count; i++) df_emit_node(e, members->items[i], count);
  for (int i = nest->input_count; i < nest->count; i++) {
    df_emit_store(e, nest->streams[i].value, nest->streams[i].pointer, count);
  }
}

// Computes as many elements as local `left` says: `step` at a time, and then the remainder that a
// row of `length` has, if the range reaches that far.
static void emit_row(loop_nest *nest, int left, int32_t length, int step) {
  df_code *code = &nest->e.code;
  if (length >= step) {
    df_emit_get(code, left);
    emit_with_int(code, WASM_I32_GE_S, step);
    df_emit(code, WASM_IF, WASM_VOID, WASM_LOOP, WASM_VOID);
    emit_elements(nest, step);
    for (int i = 0; i < nest->count; i++) {
      const stream *s = &nest->streams[i];
      if (s->advances) emit_increment(code, s->pointer, step * width_of(s));
    }
    emit_increment(code, left, -step);
    df_emit_get(code, left);
    emit_with_int(code, WASM_I32_GE_S, step);
    df_emit(code, WASM_BR_IF, 0, WASM_END, WASM_END);
  }
  if (length % step == 0) return;
  df_emit_get(code, left);
  df_emit(code, WASM_IF, WASM_VOID);
  emit_elements(nest, length % step);
  df_emit(code, WASM_END);
}

static void emit_rows(loop_nest *nest) {
  df_code *code = &nest->e.code;
  const df_domain *domain = &nest->fusion->domain;
  bool flat = domain->rank <= 1;
  int32_t length = flat ? domain->size : domain->dims[0];
  if (!flat) df_emit(code, WASM_LOOP, WASM_VOID);
  for (int i = 0; i < nest->count; i++) {
    stream *s = &nest->streams[i];
    if (!s->advances && s->axes == 0) continue;
    s->pointer = df_code_local(code, WASM_I32);
    emit_seek(nest, s);
    if (!s->advances) df_emit_splat(&nest->e, s->value, s->pointer);
  }
  int left = df_code_local(code, WASM_I32);
  if (flat) {
    df_emit(code, WASM_GET, END, WASM_GET, BEGIN, WASM_I32_SUB);
  } else {
    df_emit_int(code, length);
  }
  df_emit_set(code, left);
  emit_row(nest, left, length, nest->e.lane_count * UNROLLED_VECTORS);
  if (flat) return;
  emit_increment(code, BEGIN, length);
  df_emit(code, WASM_GET, BEGIN, WASM_GET, END, WASM_I32_LT_S, WASM_BR_IF, 0, WASM_END);
}

// An operand of one element is loaded here, once.
static void open_stream(loop_nest *nest, int index, const df_fused_operand *operand) {
  stream *s = &nest->streams[index];
  *s = (stream){.value = operand->value, .axes = operand->axes};
  s->base = df_emit_pointer(&nest->e, index);
  s->advances = !is_broadcast(&nest->fusion->domain, s) || s->axes & 1;
  if (!s->advances && s->axes == 0) df_emit_splat(&nest->e, s->value, s->base);
}

int df_emit_elementwise(df_module *module, const df_fusion *fusion) {
  int inputs = fusion->inputs.count, count = inputs + fusion->outputs.count;
  loop_nest nest = {df_emitter_open(module, fusion->is_wide), fusion, df_new(stream, count), count,
                    inputs};
  nest.e.code.body.failed = !nest.streams;
  if (nest.streams) {
    for (int i = 0; i < inputs; i++) open_stream(&nest, i, &fusion->inputs.items[i]);
    for (int i = inputs; i < count; i++) open_stream(&nest, i, &fusion->outputs.items[i - inputs]);
    emit_rows(&nest);
  }
  df_emit_int(&nest.e.code, 0);
  df_free(nest.streams);
  return df_emitter_finish(&nest.e);
}
