// Inlines the bytecode of the core's own functions into emitted code. So a formula is written once,
// in C, and gives the same bits in the executor and in compiled code.
#ifndef DF_COMPILE_WASM_INLINE_H
#define DF_COMPILE_WASM_INLINE_H

#include "compile/wasm/module.h"

// Applies a formula to the vectors in three locals, and leaves its result on the stack. A formula
// that calls another function or uses the C stack cannot be inlined, so it is imported and called.
void df_inline_formula(df_code *code, df_function formula, const int *args);

// Makes `code`, which is empty, a copy of a kernel in which each float32 product that goes straight
// into a sum is one relaxed multiply-add. False if the kernel cannot be inlined.
bool df_inline_with_multiply_add(df_code *code, df_function kernel);

#endif
