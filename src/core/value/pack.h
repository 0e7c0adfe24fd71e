// Packs: the forms that kernels derive from weights, such as the panels of a product's operand or a
// transformed filter. A pack hangs from the tensor that owns the elements, and goes when that is
// freed or written in place. So a constant keeps its packs, and a variable until it is assigned.
//
// A pack only saves time. A kernel must be able to do without, and give the same bits.
#ifndef DF_VALUE_PACK_H
#define DF_VALUE_PACK_H

#include "value/tensor.h"

// What a pack holds. With the address of the elements, it is the pack's key, so `fill` may depend
// on nothing else. Sizes that are not needed are zero.
typedef struct df_layout {
  void (*fill)(const struct df_layout *layout, const void *elements, void *packed);
  int32_t sizes[7];
} df_layout;

typedef struct df_pack df_pack;

// The pack of `t` in `layout`, which takes `bytes`, for the caller to release. It is made when the
// elements are asked for a third time with no write between: a step of training asks twice. Until
// then, and while memory is short, this gives NULL, which is no error. Any thread may call it, with
// a reference to `t`. Ask only where a pack is worth its memory.
df_pack *df_pack_of(const df_tensor *t, const df_layout *layout, uint64_t bytes);

// What `fill` wrote, aligned for SIMD; NULL for no pack.
const void *df_pack_data(const df_pack *pack);

// The part of df_live_bytes that packs take.
size_t df_packed_bytes(void);

#endif
