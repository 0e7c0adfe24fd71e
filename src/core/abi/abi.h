// What the exported functions share. They are all that JavaScript calls.
//
// JavaScript passes plain numbers and pointers, and reads structs in place, by the offsets in
// `describe`. Anything longer goes through the marshal area below: it fills that, with no user code
// in between, and the next export consumes it. An export that fails gives a df_status or NULL.
#ifndef DF_ABI_ABI_H
#define DF_ABI_ABI_H

#include "graph/builder.h"

#ifdef __wasm__
#define DF_EXPORT(name) __attribute__((export_name(#name))) df_abi_##name
#else
#define DF_EXPORT(name) df_abi_##name
#endif

typedef struct df_marshal_area {
  df_spec spec;
  df_attr attrs[DF_MAX_ATTRS];
  // Tensors on their way in or out.
  df_tensors tensors;
  // The inputs of a node, and nodes that it or a run must wait for.
  df_values values;
  df_nodes nodes;
  // Whatever else must last until the marshal area is cleared, such as the objects in `attrs`.
  DF_VEC(void *) objects;
} df_marshal_area;

extern _Thread_local df_marshal_area df_marshalled;

// Takes a new object and keeps it until then. NULL passes on its maker's error.
void *df_marshal_object(void *object);
// The same for a tensor, which is added to `tensors`.
df_tensor *df_marshal_tensor(df_tensor *t);
// Moves all of `from` to `tensors`.
df_status df_marshal_all(df_tensors *from);
// Releases all of `tensors` but the first `kept`.
void df_unmarshal(int kept);
void df_marshal_clear(void);

#endif
