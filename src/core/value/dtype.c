#include "value/dtype.h"

const char *df_dtype_name(df_dtype dtype) {
  static const char *const names[] = {
      [DF_NO_DTYPE] = "unknown", [DF_FLOAT32] = "float32",     [DF_FLOAT64] = "float64",
      [DF_INT32] = "int32",      [DF_INT64] = "int64",         [DF_UINT8] = "uint8",
      [DF_BOOL] = "bool",        [DF_STRING] = "string",       [DF_RESOURCE] = "resource",
      [DF_VARIANT] = "variant",  [DF_COMPLEX64] = "complex64",
  };
  return names[dtype];
}
