// The loop over the elements of fused nodes. It goes row by row, where a row is as far as every
// operand either moves on with each element or stays on one.
#include "compile/emitter.h"
#include "compile/routines.h"

enum { BEGIN = 1, END };  // parameters
enum { MOST_VECTORS = 4 };

typedef struct stream {
  df_value value;
  int32_t size;
  int base, pointer;  // locals: its first element, and the next one
  bool moves;         // along a row
} stream;

typedef struct map {
  df_emitter e;
  df_fusion *fusion;
  const df_spec *shape;
  stream *streams;
  int count, input_count;
  // The axes from the last, with those merged that each operand treats alike.
  int runs;
  int32_t run_sizes[DF_MAX_RANK];
  int run_axes[DF_MAX_RANK];
} map;

// `axis` counts from the end.
static bool varies(const stream *s, int axis) {
  const df_spec *spec = df_spec_of(s->value);
  return s->size > 1 && -axis <= spec->rank && df_spec_dim(spec, axis) > 1;
}

static void find_runs(map *m) {
  for (int axis = -1; axis >= -m->shape->rank; axis--) {
    if (df_spec_dim(m->shape, axis) == 1) continue;
    bool alike = m->runs > 0;
    for (int i = 0; i < m->input_count && alike; i++) {
      alike = varies(&m->streams[i], axis) == varies(&m->streams[i], m->run_axes[m->runs - 1]);
    }
    if (!alike) {
      m->run_axes[m->runs] = axis;
      m->run_sizes[m->runs++] = 1;
    }
    m->run_sizes[m->runs - 1] *= df_spec_dim(m->shape, axis);
  }
}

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

// Points a stream at what element BEGIN needs of it.
static void emit_seek(map *m, const stream *s) {
  df_code *code = &m->e.code;
  bool whole = s->size == m->fusion->size;
  df_emit_get(code, s->base);
  int32_t inner = 1, stride = width_of(s);
  for (int run = 0; run < (whole ? 1 : m->runs); inner *= m->run_sizes[run++]) {
    if (!whole && !varies(s, m->run_axes[run])) continue;
    if (whole || run > 0) {
      df_emit_get(code, BEGIN);
      if (!whole) emit_with_int(code, WASM_I32_DIV_U, inner);
      if (!whole) emit_with_int(code, WASM_I32_REM_U, m->run_sizes[run]);
      emit_with_int(code, WASM_I32_MUL, stride);
      df_emit(code, WASM_I32_ADD);
    }
    stride *= m->run_sizes[run];
  }
  df_emit_set(code, s->pointer);
}

// Every load comes before any store, so an output may lie where an input does.
static void emit_elements(map *m, int count) {
  df_emitter *e = &m->e;
  for (int i = 0; i < m->input_count; i++) {
    const stream *s = &m->streams[i];
    if (!s->moves) continue;
    df_emitter_declare(e, s->value, df_vectors_for(e, count), false);
    df_emit_load(e, s->value, s->pointer, count);
  }
  const df_nodes *members = &m->fusion->members;
  for (int i = 0; i < members->count; i++) df_emit_node(e, members->items[i], count);
  for (int i = m->input_count; i < m->count; i++) {
    df_emit_store(e, m->streams[i].value, m->streams[i].pointer, count);
  }
}

// Goes through as many elements as local `left` says: whole steps, and then perhaps the end of a
// row of `length`.
static void emit_row(map *m, int left, int32_t length, int step) {
  df_code *code = &m->e.code;
  if (length >= step) {
    df_emit_get(code, left);
    emit_with_int(code, WASM_I32_GE_S, step);
    df_emit(code, WASM_IF, WASM_VOID, WASM_LOOP, WASM_VOID);
    emit_elements(m, step);
    for (int i = 0; i < m->count; i++) {
      const stream *s = &m->streams[i];
      if (s->moves) emit_increment(code, s->pointer, step * width_of(s));
    }
    emit_increment(code, left, -step);
    df_emit_get(code, left);
    emit_with_int(code, WASM_I32_GE_S, step);
    df_emit(code, WASM_BR_IF, 0, WASM_END, WASM_END);
  }
  if (length % step == 0) return;
  df_emit_get(code, left);
  df_emit(code, WASM_IF, WASM_VOID);
  emit_elements(m, length % step);
  df_emit(code, WASM_END);
}

static void emit_rows(map *m) {
  df_code *code = &m->e.code;
  df_fusion *fusion = m->fusion;
  int step = m->e.lanes * MOST_VECTORS;
  bool flat = m->runs <= 1;
  int32_t length = flat ? fusion->size : m->run_sizes[0];
  fusion->grain = flat ? step : length;
  if (!flat) df_emit(code, WASM_LOOP, WASM_VOID);
  for (int i = 0; i < m->count; i++) {
    stream *s = &m->streams[i];
    s->moves = s->size == fusion->size || (!flat && varies(s, m->run_axes[0]));
    if (!s->moves && s->size <= 1) continue;
    s->pointer = df_code_local(code, WASM_I32);
    emit_seek(m, s);
    if (!s->moves) df_emit_splat(&m->e, s->value, s->pointer);
  }
  int left = df_code_local(code, WASM_I32);
  if (flat) {
    df_emit(code, WASM_GET, END, WASM_GET, BEGIN, WASM_I32_SUB);
  } else {
    df_emit_int(code, length);
  }
  df_emit_set(code, left);
  emit_row(m, left, length, step);
  if (flat) return;
  emit_increment(code, BEGIN, length);
  df_emit(code, WASM_GET, BEGIN, WASM_GET, END, WASM_I32_LT_S, WASM_BR_IF, 0, WASM_END);
}

void df_emit_map(df_fusion *fusion, const df_values *values, int input_count) {
  map m = {.e = df_emitter_open(fusion->module),
           .fusion = fusion,
           .shape = &fusion->members.items[0]->outputs.items[0].spec,
           .streams = df_new(stream, values->count),
           .count = values->count,
           .input_count = input_count};
  fusion->size = fusion->grain = (int32_t)df_spec_size(m.shape);
  m.e.code.body.failed = !m.streams;
  df_emitter_admit_nodes(&m.e, &fusion->members);
  for (int i = 0; i < m.count && m.streams; i++) {
    stream *s = &m.streams[i];
    s->value = values->items[i];
    if (!df_dtype_in(df_spec_of(s->value)->dtype, DF_PLAIN)) continue;
    s->size = (int32_t)df_spec_size(df_spec_of(s->value));
    s->base = df_emit_pointer(&m.e, i);
    if (s->size == 1 && fusion->size > 1) df_emit_splat(&m.e, s->value, s->base);
  }
  if (m.streams) {
    find_runs(&m);
    emit_rows(&m);
  }
  df_emit_int(&m.e.code, 0);
  fusion->routine = df_emitter_finish(&m.e, fusion->module);
  df_free(m.streams);
}
