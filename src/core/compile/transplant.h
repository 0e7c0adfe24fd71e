// Copies the instructions of the core's own functions into emitted code. So a formula is stated
// once, in C, and gives the same bits wherever it runs.
#ifndef DF_COMPILE_TRANSPLANT_H
#define DF_COMPILE_TRANSPLANT_H

#include "compile/wasm.h"

// Applies a formula to the vectors in three locals, and leaves its result on the stack. One that
// calls others or needs the C stack is imported and called.
void df_transplant_formula(df_code *code, df_function formula, const int *args);

// Makes `code`, which is empty, a copy of a routine in which each float32 product that goes
// straight into a sum is one relaxed multiply-add. False if the routine cannot be copied.
bool df_transplant_contracted(df_code *code, df_function routine);

#endif
