// Code that brings elements together in vectors, from wherever a fused loop keeps them.
#ifndef DF_COMPILE_WASM_ELEMENTS_H
#define DF_COMPILE_WASM_ELEMENTS_H

#include "compile/plan/loop.h"
#include "compile/wasm/emitter.h"

enum { DF_MOST_LANES = 4 };

typedef struct df_loop_writer {
  df_emitter e;
  const df_loop_plan *plan;  // borrowed
  // By place: the first local of a value in registers, or the one with the address of a slot.
  int *locals;
  int scratch, origin;  // locals with the address of the scratch memory, and with zero
  int cursor;           // in an inner loop: the local that counts its elements; else 0
} df_loop_writer;

// An element of a value, and so also those that follow it.
typedef struct df_ref {
  df_value value;
  int32_t element;
  enum { DF_REF_MEMORY, DF_REF_VECTORS, DF_REF_UNIFORM } kind;
  int local;       // an address; the first of the value's vectors; or its one element in each lane
  int32_t offset;  // from that address
} df_ref;

df_ref df_ref_to(df_loop_writer *w, df_value value);
df_ref df_ref_to_element(df_loop_writer *w, const df_node *node, df_element element);
// The scratch memory that is set aside for `value`, wherever that is.
df_ref df_ref_to_scratch(const df_loop_writer *w, df_value value);
// As many zeros as are needed, of the dtype of `like`.
df_ref df_ref_to_zeros(df_loop_writer *w, df_value like);
static inline df_ref df_ref_plus(df_ref ref, int32_t elements) {
  ref.element += elements;
  return ref;
}

// A local whose first `count` lanes hold these elements. If there is one, it fills them all.
int df_emit_lanes(df_loop_writer *w, const df_ref *refs, int count);
// The same for adjacent elements.
int df_emit_adjacent(df_loop_writer *w, df_ref from, int count);
// Puts the first `count` lanes of a local at `to`. In registers, that must start a vector.
void df_emit_put(df_loop_writer *w, df_ref to, int local, int count);
// Pushes 32 bits of an element: the low ones, or the high ones of 64.
void df_emit_bits(df_loop_writer *w, df_value value, int element, bool high);

// A new local with the result of `combine` on two others.
int df_emit_combined(df_loop_writer *w, const df_op *combine, df_value like, int x, int y);

// Has `emit` write the code for `count` elements, a few at a time; in a loop, if they are many.
typedef void df_chunk_emitter(df_loop_writer *w, const void *context, int first, int count);
void df_emit_in_chunks(df_loop_writer *w, int count, df_chunk_emitter *emit, const void *context);

// Copies adjacent elements; or, given `combine`, combines them with those at `to`.
void df_emit_transfer(df_loop_writer *w, df_ref to, df_ref from, int count, const df_op *combine);
// Copies all of a value, unless it is there already.
void df_emit_copy(df_loop_writer *w, df_ref to, df_ref from);

#endif
