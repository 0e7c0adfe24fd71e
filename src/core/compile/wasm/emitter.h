// Keeps the values of a routine in locals, and emits their loads, stores and formulas. A value is a
// row of SIMD vectors, each laid out as df_lanes says, except that a bool is always a mask of 32
// bits.
#ifndef DF_COMPILE_WASM_EMITTER_H
#define DF_COMPILE_WASM_EMITTER_H

#include "compile/wasm/module.h"
#include "graph/graph.h"

typedef struct df_emitter {
  df_code code;
  int lane_count;  // the elements in a vector: two if any value has 64 bits, else four
  df_map locals;   // value -> twice its first local, plus one if it is uniform
} df_emitter;

df_emitter df_emitter_open(df_module *module, bool is_wide);
// Adds the routine to the module, and gives its index.
int df_emitter_finish(df_emitter *e);

static inline int df_vectors_for(const df_emitter *e, int64_t elements) {
  return (int)((elements + e->lane_count - 1) / e->lane_count);
}

// Says that `value` is in the locals from `first` on. A `uniform` value has one element, which
// fills every lane of that one local.
void df_emitter_bind(df_emitter *e, df_value value, int first, bool uniform);
// Gives `value` new locals, and returns the first.
int df_emitter_declare(df_emitter *e, df_value value, int vectors, bool uniform);
// The local for one of the vectors of a value that is bound, or is a constant of one element.
int df_emitter_local(df_emitter *e, df_value value, int vector);

// Between the first `count` lanes of one local, and elements of the dtype of `like` that are
// `offset` bytes past the address in local `pointer`.
void df_emit_load_vector(df_emitter *e, df_value like, int local, int pointer, int offset,
                         int count);
void df_emit_store_vector(df_emitter *e, df_value like, int local, int pointer, int offset,
                          int count);
// A new local with one such element in each lane.
int df_emit_load_splat(df_emitter *e, df_value like, int pointer, int offset);

// Between the locals of `value` and `count` elements at the address in local `pointer`.
void df_emit_load(df_emitter *e, df_value value, int pointer, int count);
void df_emit_store(df_emitter *e, df_value value, int pointer, int count);
// Declares `value` as uniform, and sets it to the element at that address.
void df_emit_splat(df_emitter *e, df_value value, int pointer);
// A new local that holds item `index` of the array that is the routine's first parameter.
int df_emit_pointer(df_emitter *e, int index);

// Computes `count` elements of a fusible node, into new locals.
void df_emit_node(df_emitter *e, const df_node *node, int count);
// Combines the vectors in two locals as kernels/reducers.c does, and leaves the result on the
// stack.
void df_emit_combination(df_code *code, const df_op *combine, df_dtype dtype, int x, int y);

#endif
