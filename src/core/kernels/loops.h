// What hand-tuned loops need besides vectors: a say in unrolling, and short copies.
#ifndef DF_KERNELS_LOOPS_H
#define DF_KERNELS_LOOPS_H

#include "kernels/simd.h"

// A loop whose length is a small constant. Unrolling it is what puts its arrays in registers.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `i` is a name
#define DF_EACH(i, count) _Pragma("GCC unroll 8") for (int i = 0; (i) < (count); (i)++)

// The compiler's own unrolling costs bytes, and in V8 registers too. DF_AS_WRITTEN keeps the next
// loop as it is; DF_VECTORISED lets it be turned into vectors, and no more.
#ifdef __wasm__
#define DF_AS_WRITTEN _Pragma("clang loop unroll(disable) vectorize(disable) interleave(disable)")
#define DF_VECTORISED _Pragma("clang loop unroll(disable) interleave(disable)")
#else
#define DF_AS_WRITTEN
#define DF_VECTORISED
#endif

// Moves a pointer on, and keeps the compiler from deriving it from a counter: then each constant
// offset from it is part of a load, and costs no instruction.
#define DF_ADVANCE(pointer, by)  \
  do {                           \
    (pointer) += (by);           \
    __asm__("" : "+r"(pointer)); \
  } while (0)

#define DF_NO_INLINE __attribute__((noinline))

DF_INLINE int df_least(int a, int b) { return a < b ? a : b; }
DF_INLINE int df_most(int a, int b) { return a > b ? a : b; }

// The first `count` floats at `p`, at most four, and zeros in the other lanes.
DF_INLINE f32x4 df_load_some(const float *p, int count) {
  return count >= 4 ? f32x4_load(p) : f32x4_load_partial(p, (size_t)count, 0);
}

DF_INLINE void df_store_some(float *p, f32x4 v, int count) {
  if (count >= 4) {
    f32x4_store(p, v);
  } else {
    f32x4_store_partial(p, v, (size_t)count);
  }
}

// In WebAssembly, memcpy is a call into the engine, which pays only for long runs.
DF_INLINE void df_copy_floats(float *to, const float *from, int count) {
  if (count >= 128) {
    memcpy(to, from, sizeof(float) * (size_t)count);
  } else if (count >= 4) {
    f32x4 last = f32x4_load(from + count - 4);
    DF_AS_WRITTEN
    for (int i = 0; i < count - 4; i += 4) f32x4_store(to + i, f32x4_load(from + i));
    f32x4_store(to + count - 4, last);
  } else {
    DF_EACH(i, 3) if (i < count) to[i] = from[i];
  }
}

#endif
