// Specs: a dtype and a partly known shape. They own nothing, and form a lattice from the most
// specific (every size known) to the most general (any rank).
#ifndef DF_VALUE_SPEC_H
#define DF_VALUE_SPEC_H

#include "base/object.h"
#include "base/vec.h"
#include "value/dtype.h"

enum { DF_MAX_RANK = 12, DF_UNKNOWN = -1 };

// A handle is always one element, so its spec describes what it holds instead: `held` and the shape
// are those of the variable, or of the list's elements. For a tensor, `held` is DF_NO_DTYPE.
typedef struct df_spec {
  df_dtype dtype;
  df_dtype held;
  int32_t rank;               // or DF_UNKNOWN
  int32_t dims[DF_MAX_RANK];  // each may be DF_UNKNOWN
} df_spec;

typedef DF_VEC(df_spec) df_spec_vec;

// For hot paths: an assignment of this size is a call out of WebAssembly.
static inline void df_spec_copy(df_spec *to, const df_spec *from) {
  enum { PART = 16 };
  _Pragma("GCC unroll 4") for (size_t at = 0; at < sizeof *to; at += PART) {
    size_t start = at + PART > sizeof *to ? sizeof *to - PART : at;
    __builtin_memcpy((char *)to + start, (const char *)from + start, PART);
  }
}

// A spec of `rank` unknown sizes. `rank` is DF_UNKNOWN or at most DF_MAX_RANK.
df_spec df_spec_of_rank(df_dtype dtype, int rank);
static inline df_spec df_spec_scalar(df_dtype dtype) { return (df_spec){.dtype = dtype}; }
static inline df_spec df_spec_vector(df_dtype dtype, int32_t size) {
  return (df_spec){.dtype = dtype, .rank = 1, .dims = {size}};
}
// The shape of `spec` with another dtype.
df_spec df_spec_as(const df_spec *spec, df_dtype dtype);
// The spec of a handle to `content`, and the reverse.
df_spec df_spec_handle(df_dtype handle, const df_spec *content);
df_spec df_spec_content(const df_spec *handle);

// Adds a dimension to a spec of known rank. Fails on a size below DF_UNKNOWN or past the limits.
df_status df_spec_append(df_spec *spec, int64_t size);

// The size along `axis`, counted from the end if negative; DF_UNKNOWN if the rank is unknown.
static inline int32_t df_spec_dim(const df_spec *spec, int axis) {
  return spec->rank == DF_UNKNOWN ? DF_UNKNOWN : spec->dims[axis < 0 ? axis + spec->rank : axis];
}
bool df_spec_is_defined(const df_spec *spec);
// The number of elements, or DF_UNKNOWN. Anything past INT32_MAX reads as INT32_MAX + 1.
int64_t df_spec_size(const df_spec *spec);
// Fails if no tensor could have this spec. It holds the product of the sizes other than zero within
// an int32_t, so no product of a tensor's sizes can overflow.
df_status df_spec_check_size(const df_spec *spec);

bool df_spec_equal(const df_spec *a, const df_spec *b);
// Whether every tensor of spec `specific` is also one of spec `general`.
bool df_spec_fits(const df_spec *specific, const df_spec *general);
// Whether some tensor is of both specs.
bool df_spec_compatible(const df_spec *a, const df_spec *b);
// Whether a tensor of spec `given` may be passed for one of spec `wanted`. What a handle holds is
// checked when it is read.
static inline bool df_spec_conforms(const df_spec *given, const df_spec *wanted) {
  return df_spec_fits(given, wanted) ||
         (df_dtype_in(wanted->dtype, DF_HANDLES) && df_spec_compatible(given, wanted));
}
// The most specific spec that both fit. They have the same dtype.
df_spec df_spec_join(const df_spec *a, const df_spec *b);
// Adds what `other` knows of the shape to `spec`. False, with `spec` unchanged, if they disagree.
bool df_spec_refine(df_spec *spec, const df_spec *other);
// The same for one size.
bool df_dim_refine(int32_t *size, int32_t other);
// The shape that `a` and `b` broadcast to, with the dtype of `a`.
df_status df_spec_broadcast(const df_spec *a, const df_spec *b, df_spec *result);

// Checks `axis` against a known rank, counting from the end if it is negative.
df_status df_normalize_axis(int64_t axis, int rank, int *result);

// "float32[2,null]", "float32[...]" for any rank, or "resource<float32[2]>". The text lasts to the
// end of the enclosing statement: enough for a message.
typedef struct df_spec_name {
  char text[32 + 12 * DF_MAX_RANK];
} df_spec_name;
df_spec_name df_name_spec(const df_spec *spec);
#define df_spec_text(spec) (df_name_spec(spec).text)

// A counted list of specs, for attributes.
typedef struct df_specs {
  df_object object;
  int count;
  df_spec items[];
} df_specs;
extern const df_class df_specs_class;
// Copies `items`, or leaves the list zeroed if it is NULL.
df_specs *df_specs_new(int count, const df_spec *items);

#endif
