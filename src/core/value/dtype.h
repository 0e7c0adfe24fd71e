// Element types, and sets of them.
#ifndef DF_VALUE_DTYPE_H
#define DF_VALUE_DTYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum df_dtype {
  DF_NO_DTYPE,
  DF_FLOAT32,
  DF_FLOAT64,
  DF_INT32,
  DF_INT64,
  DF_UINT8,
  DF_BOOL,       // one byte, 0 or 1
  DF_COMPLEX64,  // two floats, the real part first
  // From here on an element is a counted reference to an object.
  DF_STRING,    // a df_string, or NULL for the empty one
  DF_RESOURCE,  // a handle to shared state: a variable, a table
  DF_VARIANT,   // a handle to a value that is no tensor: a list
  DF_DTYPE_COUNT,
} df_dtype;

typedef uint32_t df_dtypes;
#define DF_ONLY(dtype) (1U << (dtype))
enum {
  DF_FLOATS = DF_ONLY(DF_FLOAT32) | DF_ONLY(DF_FLOAT64),
  DF_COMPLEX = DF_ONLY(DF_COMPLEX64),
  DF_INEXACT = DF_FLOATS | DF_COMPLEX,  // what has gradients
  DF_INDICES = DF_ONLY(DF_INT32) | DF_ONLY(DF_INT64),
  DF_SIGNED = DF_FLOATS | DF_INDICES,
  DF_NUMBERS = DF_SIGNED | DF_ONLY(DF_UINT8),  // the real ones
  DF_SUMMABLE = DF_NUMBERS | DF_COMPLEX,
  DF_ORDERED = DF_NUMBERS | DF_ONLY(DF_BOOL),
  DF_PLAIN = DF_ORDERED | DF_COMPLEX,
  DF_TENSORS = DF_PLAIN | DF_ONLY(DF_STRING),
  DF_HANDLES = DF_ONLY(DF_RESOURCE) | DF_ONLY(DF_VARIANT),
  DF_ANY = DF_TENSORS | DF_HANDLES,
};

static inline bool df_dtype_in(df_dtype dtype, df_dtypes set) { return set & DF_ONLY(dtype); }
static inline bool df_dtype_is_boxed(df_dtype dtype) { return dtype >= DF_STRING; }

static inline size_t df_dtype_size(df_dtype dtype) {
  switch (dtype) {
    case DF_FLOAT32:
    case DF_INT32: return 4;
    case DF_FLOAT64:
    case DF_COMPLEX64:
    case DF_INT64: return 8;
    case DF_UINT8:
    case DF_BOOL: return 1;
    default: return sizeof(void *);
  }
}

const char *df_dtype_name(df_dtype dtype);

#endif
