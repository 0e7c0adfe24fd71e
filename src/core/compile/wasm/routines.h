// The routines of fusions. Each of these adds one to `module`, and gives its index there.
#ifndef DF_COMPILE_WASM_ROUTINES_H
#define DF_COMPILE_WASM_ROUTINES_H

#include "compile/plan/fusion.h"
#include "compile/wasm/module.h"

// `pointers` has the address of the elements of each operand.
typedef int df_routine(void **pointers, int32_t first, int32_t second);

// routine(pointers, begin, end) computes that range of the domain. The range starts at a multiple
// of the grain, and ends at one or with the domain. The pointers are to the inputs and then the
// outputs.
int df_emit_elementwise(df_module *module, const df_fusion *fusion);

// routine(frame, limit, 0) updates the state of a loop in place, for at most `limit` iterations;
// see loop_frame.h.
int df_emit_loop(df_module *module, const df_fusion *fusion);

#endif
