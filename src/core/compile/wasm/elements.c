#include "compile/wasm/elements.h"

#include "kernels/loops.h"
#include "passes/fusible.h"

enum { ANY_LANE = -1, CHUNK_VECTORS = 4 };

df_ref df_ref_to_scratch(const df_loop_writer *w, df_value value) {
  return (df_ref){value, 0, DF_REF_MEMORY, w->scratch, df_place_of(w->plan, value)->offset};
}

df_ref df_ref_to_zeros(df_loop_writer *w, df_value like) {
  return (df_ref){like, .kind = DF_REF_UNIFORM, .local = df_code_zero(&w->e.code)};
}

df_ref df_ref_to_element(df_loop_writer *w, const df_node *node, df_element element) {
  if (element.input < 0) return df_ref_to_zeros(w, df_result(node, 0));
  return df_ref_plus(df_ref_to(w, df_input(node, element.input)), element.index);
}

df_ref df_ref_to(df_loop_writer *w, df_value value) {
  const df_place *place = df_place_of(w->plan, value);
  df_ref ref = {value, .offset = place->first * df_width_of(value)};
  if (place->whole) place = place->whole;
  ref.local = w->locals[place->id];
  if (place->storage == DF_IN_SCRATCH) {
    ref.local = w->scratch;
    ref.offset += place->offset;
  } else if (place->storage == DF_IN_REGISTERS) {
    ref.kind = df_count_of(value) == 1 ? DF_REF_UNIFORM : DF_REF_VECTORS;
  } else if (df_single_constant(place->value)) {
    ref.kind = DF_REF_UNIFORM;
    ref.local = df_emitter_local(&w->e, place->value, 0);
  } else if (place->storage == DF_IN_CONSTANT) {
    // The function keeps the tensor.
    ref.local = w->origin;
    ref.offset = (int32_t)(intptr_t)df_constant_of(place->value)->data;
  }
  return ref;
}

// Leaves `local` and `offset` as the address of the element itself.
static df_ref address_of(df_loop_writer *w, df_ref ref) {
  df_code *code = &w->e.code;
  ref.offset = (int32_t)((uint32_t)ref.offset + (uint32_t)(ref.element * df_width_of(ref.value)));
  if (!w->cursor) return ref;
  df_emit_get(code, w->cursor);
  df_emit_with_int(code, WASM_I32_MUL, df_width_of(ref.value));
  df_emit_get(code, ref.local);
  df_emit(code, WASM_I32_ADD);
  ref.local = df_emit_keep(code, WASM_I32);
  return ref;
}

static bool follows(df_ref ref, df_ref first, int distance) {
  return ref.kind == DF_REF_MEMORY && first.kind == DF_REF_MEMORY && ref.local == first.local &&
         ref.offset == first.offset && ref.element == first.element + distance;
}

typedef struct lane {
  int local, index;
} lane;

static lane lane_of(df_loop_writer *w, df_ref ref) {
  int lanes = w->e.lane_count;
  if (ref.kind == DF_REF_VECTORS)
    return (lane){ref.local + ref.element / lanes, ref.element % lanes};
  if (ref.kind == DF_REF_UNIFORM) return (lane){ref.local, ANY_LANE};
  ref = address_of(w, ref);
  return (lane){df_emit_load_splat(&w->e, ref.value, ref.local, ref.offset), ANY_LANE};
}

// Shuffles two locals at a time, until each lane is where it belongs in one.
static int merge_lanes(df_code *code, lane *lanes, int count, int width) {
  for (;;) {
    int first = lanes[0].local, second = first;
    bool in_order = true;
    for (int i = count; i-- > 0;) {
      if (lanes[i].index == ANY_LANE) lanes[i].index = i;
      if (lanes[i].local != first) second = lanes[i].local;
      in_order &= lanes[i].index == i;
    }
    if (second == first && in_order) return first;
    int merged = df_code_local(code, WASM_V128);
    df_emit_get(code, first);
    df_emit_get(code, second);
    df_emit_simd(code, SIMD_SHUFFLE);
    for (int i = 0; i < 16 / width; i++) {
      int from = i * width;
      if (i < count && (lanes[i].local == first || lanes[i].local == second)) {
        from = lanes[i].index * width + (lanes[i].local == first ? 0 : 16);
        lanes[i] = (lane){merged, i};
      }
      for (int j = 0; j < width; j++) df_emit(code, (uint8_t)(from + j));
    }
    df_emit_set(code, merged);
  }
}

int df_emit_lanes(df_loop_writer *w, const df_ref *refs, int count) {
  bool adjacent = count > 1;
  for (int i = 1; i < count; i++) adjacent &= follows(refs[i], refs[0], i);
  if (adjacent) {
    df_ref at = address_of(w, refs[0]);
    int local = df_code_local(&w->e.code, WASM_V128);
    df_emit_load_vector(&w->e, at.value, local, at.local, at.offset, count);
    return local;
  }
  lane lanes[DF_MOST_LANES] = {0};
  int filled = count == 1 ? w->e.lane_count : count;
  for (int i = 0; i < filled; i++) {
    bool repeats = i > 0 && (count == 1 || follows(refs[i], refs[i - 1], 0));
    lanes[i] = repeats ? lanes[i - 1] : lane_of(w, refs[i]);
  }
  return merge_lanes(&w->e.code, lanes, filled, df_width_of(refs[0].value) == 8 ? 8 : 4);
}

int df_emit_adjacent(df_loop_writer *w, df_ref from, int count) {
  df_ref refs[DF_MOST_LANES];
  for (int i = 0; i < DF_MOST_LANES; i++) refs[i] = df_ref_plus(from, i);
  return df_emit_lanes(w, refs, count);
}

void df_emit_put(df_loop_writer *w, df_ref to, int local, int count) {
  if (to.kind == DF_REF_MEMORY) {
    to = address_of(w, to);
    df_emit_store_vector(&w->e, to.value, local, to.local, to.offset, count);
  } else {
    df_emit_get(&w->e.code, local);
    df_emit_set(&w->e.code, to.local + to.element / w->e.lane_count);
  }
}

void df_emit_bits(df_loop_writer *w, df_value value, int element, bool high) {
  df_emit_get(&w->e.code, df_emit_adjacent(w, df_ref_plus(df_ref_to(w, value), element), 1));
  df_emit(&w->e.code, WASM_SIMD, SIMD_I32X4_EXTRACT, high);
}

int df_emit_combined(df_loop_writer *w, const df_op *combine, df_value like, int x, int y) {
  df_code *code = &w->e.code;
  df_emit_combination(code, combine, df_spec_of(like)->dtype, x, y);
  return df_emit_keep(code, WASM_V128);
}

void df_emit_in_chunks(df_loop_writer *w, int count, df_chunk_emitter *emit, const void *context) {
  df_code *code = &w->e.code;
  int chunk = CHUNK_VECTORS * w->e.lane_count;
  int done = count > DF_MOST_UNROLLED ? count - count % chunk : 0;
  if (done > 0) {
    df_emit_int(code, 0);
    w->cursor = df_emit_keep(code, WASM_I32);
    df_emit(code, WASM_LOOP, WASM_VOID);
    emit(w, context, 0, chunk);
    df_emit_get(code, w->cursor);
    df_emit_with_int(code, WASM_I32_ADD, chunk);
    df_emit_with(code, WASM_TEE, w->cursor);
    df_emit_int(code, done);
    df_emit(code, WASM_I32_LT_S, WASM_BR_IF, 0, WASM_END);
    w->cursor = 0;
  }
  for (; done < count; done += chunk) emit(w, context, done, df_least(chunk, count - done));
}

typedef struct transfer {
  df_ref to, from;
  const df_op *combine;
} transfer;

static void transfer_chunk(df_loop_writer *w, const void *context, int first, int count) {
  const transfer *t = context;
  for (int at = first; at < first + count; at += w->e.lane_count) {
    int lanes = df_least(w->e.lane_count, first + count - at);
    df_ref to = df_ref_plus(t->to, at);
    int local = df_emit_adjacent(w, df_ref_plus(t->from, at), lanes);
    if (t->combine) {
      local = df_emit_combined(w, t->combine, to.value, df_emit_adjacent(w, to, lanes), local);
    }
    df_emit_put(w, to, local, lanes);
  }
}

void df_emit_transfer(df_loop_writer *w, df_ref to, df_ref from, int count, const df_op *combine) {
  df_emit_in_chunks(w, count, transfer_chunk, &(transfer){to, from, combine});
}

void df_emit_copy(df_loop_writer *w, df_ref to, df_ref from) {
  if (to.kind == from.kind && to.local == from.local && to.offset == from.offset) return;
  df_emit_transfer(w, to, from, df_count_of(from.value), NULL);
}
