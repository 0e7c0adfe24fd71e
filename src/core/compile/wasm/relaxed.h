// Relaxed SIMD, which not every engine has, and so cannot be in the core's own binary.
#ifndef DF_COMPILE_WASM_RELAXED_H
#define DF_COMPILE_WASM_RELAXED_H

// Replaces the microkernels of float32 products, convolutions and softmax, for good and for every
// tier, by copies that use multiply-add. If that fails, they stay as they are.
void df_use_multiply_add(void);
// For a worker, after its table has been reset: puts those copies there.
void df_instantiate_multiply_add(void);

#endif
