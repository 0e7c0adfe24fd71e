// Tensors: the values of a run. They are dense, row-major and reference-counted, and nobody writes
// to one that someone else can see. A tensor owns one reference to each boxed element.
#ifndef DF_VALUE_TENSOR_H
#define DF_VALUE_TENSOR_H

#include "base/str.h"
#include "value/spec.h"

// Where the elements of a tensor are. Only a run on the GPU and a variable hold tensors that are
// not in memory. The GPU knows them by their tags.
typedef enum df_residence { DF_IN_MEMORY, DF_ON_GPU, DF_LOST_WITH_GPU } df_residence;

typedef struct df_tensor {
  df_object object;
  df_spec spec;            // wholly known, but for what a handle holds
  int32_t size;            // in elements
  uint32_t tag;            // see df_tensor_tag
  void *data;              // aligned for SIMD, unless this is a view at an offset
  struct df_tensor *base;  // the owner of `data`, if this is a view
  struct df_pack *packs;   // see pack.h
  uint8_t uses;            // how often a pack was asked for, since the elements were written
  bool is_transient;       // its memory is rewritten without notice, so it gets no packs
  uint8_t residence;       // unless it is DF_IN_MEMORY, `data` is only room for the elements
  bool stays_on_gpu;       // between calls, since the next will most likely use it too
} df_tensor;

extern const df_class df_tensor_class;

// The elements follow the header in the same block.
enum { DF_TENSOR_HEADER = (sizeof(df_tensor) + DF_ALIGNMENT - 1) / DF_ALIGNMENT * DF_ALIGNMENT };

// Boxed elements start as NULL; the others are not initialised.
df_tensor *df_tensor_new(const df_spec *spec);
df_tensor *df_tensor_zeros(const df_spec *spec);
// Copies `data`, retaining boxed elements.
df_tensor *df_tensor_from(const df_spec *spec, const void *data);
// `value` as a scalar of a plain dtype.
df_tensor *df_tensor_scalar(df_dtype dtype, double value);
// An int32 or int64 vector.
df_tensor *df_tensor_ints(df_dtype dtype, int count, const int64_t *values);
// Shares the elements of `of`, from element `offset` on, under another shape that they cover.
df_tensor *df_tensor_view(const df_tensor *of, const df_spec *spec, int32_t offset);
// Writes the header of a tensor of a plain dtype into the memory before `data`, as in an arena. It
// is never exclusive and never freed: it is valid for as long as that memory is.
static inline df_tensor *df_tensor_at(char *data, const df_spec *spec) {
  df_tensor *t = (df_tensor *)(data - DF_TENSOR_HEADER);
  *t = (df_tensor){
      {INT32_MAX, &df_tensor_class}, *spec, .size = 1, .data = data, .is_transient = true};
  for (int i = 0; i < spec->rank; i++) t->size *= spec->dims[i];
  return t;
}
// A handle of `spec` that retains `object`.
df_tensor *df_tensor_handle(const df_spec *spec, void *object);

// A handle whose spec does not say what it holds. It takes `object`; NULL passes on its maker's
// error.
df_tensor *df_handle_taking(df_dtype dtype, void *object);

// The object behind a handle, borrowed. Fails if it is not of class `type`.
void *df_tensor_object(const df_tensor *handle, const df_class *type);

static inline size_t df_tensor_bytes(const df_tensor *t) {
  return (size_t)t->size * df_dtype_size(t->spec.dtype);
}

// The tensor whose block holds the elements of `t`.
static inline df_tensor *df_tensor_owner(const df_tensor *t) {
  return t->base ? t->base : (df_tensor *)t;
}

// The slow path of df_tensor_will_change.
void df_tensor_drop_packs(df_tensor *owner);

// Forgets what was derived from the elements. Whoever overwrites a tensor that a kernel may have
// read must call this, while nobody else can see that tensor.
static inline void df_tensor_will_change(const df_tensor *t) {
  df_tensor *owner = df_tensor_owner(t);
  if (df_atomic_load(&owner->packs) || df_atomic_load(&owner->uses)) df_tensor_drop_packs(owner);
}

// Whether the holder of this reference may overwrite the elements. If so, it is taken to do that,
// and need not call df_tensor_will_change. One that is in the cache of copies is never exclusive.
static inline bool df_tensor_is_exclusive(const df_tensor *t) {
  if (!df_is_unshared(t) || t->tag) return false;
  if (t->base && (!df_is_unshared(t->base) || t->base->tag)) return false;
  df_tensor_will_change(t);
  return true;
}

// Element `i` of a tensor of a plain dtype. df_tensor_int is for integers and bools, and
// df_tensor_number gives the magnitude of a complex number.
int64_t df_tensor_int(const df_tensor *t, int32_t i);
double df_tensor_number(const df_tensor *t, int32_t i);
void df_tensor_set_int(df_tensor *t, int32_t i, int64_t value);
// The real and the imaginary part of element `i` of a complex tensor.
static inline float *df_tensor_parts(const df_tensor *t, int32_t i) {
  return (float *)t->data + 2 * (size_t)i;
}

// Call once after filling a new tensor by copying bytes from others: it takes the references that
// boxed elements need, and does nothing for other dtypes. Do not fail between the copy and this.
void df_tensor_retain_elements(df_tensor *t);

// A tag is a weak name for a tensor: with it, JavaScript finds the copy of one of its own tensors
// that the core still holds, so that it is stored once and keeps its identity. Tags are not zero.
df_status df_tensor_tag(df_tensor *t, uint32_t tag);
// Borrowed; NULL once the tensor has gone.
df_tensor *df_tensor_tagged(uint32_t tag);
// If set, is told of each tagged tensor that goes.
extern void (*df_on_untag)(uint32_t tag);
// Shrinks the index of tags to the tensors that exist.
void df_tensor_trim_tags(void);

// A vector that owns a reference to each of its tensors. Items may be NULL.
typedef DF_VEC(df_tensor *) df_tensors;
// Takes the caller's reference, even on failure. A NULL tensor passes on its maker's error.
df_status df_tensors_take(df_tensors *list, df_tensor *t);
// Appends all of `from`, which it empties.
df_status df_tensors_move(df_tensors *to, df_tensors *from);
// Appends `count` tensors, retaining each.
df_status df_tensors_share(df_tensors *to, df_tensor *const *tensors, int count);
// Releases the items and keeps the storage.
void df_tensors_clear(df_tensors *list);
void df_tensors_free(df_tensors *list);

#endif
