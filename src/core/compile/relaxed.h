// Relaxed SIMD, which not every engine has, and so cannot be in the core's own binary.
#ifndef DF_COMPILE_RELAXED_H
#define DF_COMPILE_RELAXED_H

// Replaces the microkernels of float32 products and convolutions, for good and for every tier, by
// copies that use multiply-add. If that fails, they stay as they are.
void df_use_multiply_add(void);
// A worker calls this before it does any work.
void df_adopt_multiply_add(void);

#endif
