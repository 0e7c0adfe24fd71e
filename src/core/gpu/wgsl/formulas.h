// The WGSL of the elementwise ops. Each formula stands beside its C in ops/elementwise/, and the
// build collects them into the table below:
//
//   DF_WGSL("AddV2", WGSL_FLOAT | WGSL_INT, "x + y");
//
// The text is an expression in the scalars x, y and z, or statements that end in a `return`. The
// dtypes are those of the op's last input; shader.h gives their types. Where a formula has an
// integer rule, the writer checks that first.
//
// A function of DF_WGSL_FUNCTION is declared in each shader that calls it, from a formula or from a
// kernel.
#ifndef DF_GPU_WGSL_FORMULAS_H
#define DF_GPU_WGSL_FORMULAS_H

#include "value/dtype.h"

enum {
  WGSL_FLOAT = DF_ONLY(DF_FLOAT32),
  WGSL_INT = DF_ONLY(DF_INT32),
  WGSL_LONG = DF_ONLY(DF_INT64),
  WGSL_BYTE = DF_ONLY(DF_UINT8),
  WGSL_BOOL = DF_ONLY(DF_BOOL),
};

typedef struct df_wgsl_formula {
  const char *name;  // of the op, or of the function
  df_dtypes dtypes;  // none for a function
  df_dtype result;   // or DF_NO_DTYPE for any
  const char *text;
} df_wgsl_formula;

#define DF_WGSL_TO(op, dtypes, result, text) \
  { (op), (dtypes), (result), (text) }
#define DF_WGSL(op, dtypes, text) DF_WGSL_TO(op, dtypes, DF_NO_DTYPE, text)
#define DF_WGSL_FUNCTION(name, text) DF_WGSL_TO(name, 0, DF_NO_DTYPE, text)

// Ended by a zeroed one.
extern const df_wgsl_formula df_wgsl_formulas[];

#endif
