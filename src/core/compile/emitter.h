// Emits lanewise nodes. A value lives in vector locals, laid out as df_lanes says, except that a
// bool is always a mask of 32 bits.
#ifndef DF_COMPILE_EMITTER_H
#define DF_COMPILE_EMITTER_H

#include "compile/wasm.h"
#include "graph/graph.h"

typedef struct df_emitter {
  df_code code;
  int lanes;      // the elements in a vector: two if any value has 64 bits, else four
  df_map locals;  // value -> the first of its locals
} df_emitter;

df_emitter df_emitter_open(df_module *module);
// Call for every value, before anything is emitted.
void df_emitter_admit(df_emitter *e, df_value value);
// The same for the operands and the outputs of lanewise nodes.
void df_emitter_admit_nodes(df_emitter *e, const df_nodes *nodes);
// Adds the routine to `module`, and gives its index.
int df_emitter_finish(df_emitter *e, df_module *module);

static inline int df_vectors_for(const df_emitter *e, int64_t elements) {
  return (int)((elements + e->lanes - 1) / e->lanes);
}

// Makes `value` the one in the locals from `first` on; or if `uniform`, in each lane of that one.
void df_emitter_bind(df_emitter *e, df_value value, int first, bool uniform);
// Gives `value` new locals, and returns the first.
int df_emitter_declare(df_emitter *e, df_value value, int vectors, bool uniform);
// The local for one of the vectors of a value that is bound, or is a constant of one element.
int df_emitter_local(df_emitter *e, df_value value, int vector);

// Between the locals of `value` and `count` elements at the address in local `pointer`.
void df_emit_load(df_emitter *e, df_value value, int pointer, int count);
void df_emit_store(df_emitter *e, df_value value, int pointer, int count);
// Declares `value` as uniform, and sets it to the element at that address.
void df_emit_splat(df_emitter *e, df_value value, int pointer);
// A new local that holds item `index` of the array that is the routine's first parameter.
int df_emit_pointer(df_emitter *e, int index);

// Works out `count` elements of a node, in new locals.
void df_emit_node(df_emitter *e, const df_node *node, int count);

#endif
