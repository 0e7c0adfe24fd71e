// A whole op or call on small tensors in one export, since there an export costs as much as the
// work. Its arguments come in the parcel, and its results go back in it. A tensor there is its
// dtype, its rank and its sizes, a word each, and then its elements, which start and end on a pair
// of words.
#include <string.h>

#include "abi/running.h"

static df_parcel parcel;

df_parcel *DF_EXPORT(parcel)(void) { return &parcel; }

static int paired(int words) { return (words + 1) & ~1; }

static int words_of(const df_tensor *t) { return paired((int)(df_tensor_bytes(t) + 3) / 4); }

// As memcpy, which is a call out of WebAssembly, and so slow for a few bytes.
static void copy_elements(char *to, const char *from, const df_tensor *t) {
  enum { WORD = 4, LONG = 128 };
  size_t bytes = df_tensor_bytes(t);
  if (bytes >= LONG || bytes % WORD != 0) {
    memcpy(to, from, bytes);
    return;
  }
  for (const char *end = from + bytes; from < end; from += WORD, to += WORD) {
    memcpy(to, from, WORD);
    __asm__("" : "+r"(to));  // or the compiler would make one memcpy of the loop
  }
}

static df_status read_arguments(int count) {
  for (int i = 0, at = 0; i < count; i++) {
    df_spec *spec = &df_marshalled.spec;
    spec->dtype = (df_dtype)parcel.words[at];
    spec->held = DF_NO_DTYPE;
    spec->rank = parcel.words[at + 1];
    for (int axis = 0; axis < spec->rank; axis++) spec->dims[axis] = parcel.words[at + 2 + axis];
    df_tensor *t = df_marshal_tensor(df_tensor_new(spec));
    if (!t) return df_error_code();
    at += paired(2 + spec->rank);
    copy_elements(t->data, (char *)(parcel.words + at), t);
    at += words_of(t);
  }
  return DF_OK;
}

// False if they do not fit.
static bool write_results(const df_tensors *tensors) {
  parcel.count = tensors->count;
  for (int i = 0, at = 0; i < tensors->count; i++) {
    const df_tensor *t = tensors->items[i];
    int data = at + paired(2 + t->spec.rank);
    if (!df_dtype_in(t->spec.dtype, DF_PLAIN) || t->size > DF_PARCEL_WORDS ||
        data + words_of(t) > DF_PARCEL_WORDS) {
      return false;
    }
    parcel.words[at] = t->spec.dtype;
    parcel.words[at + 1] = t->spec.rank;
    for (int axis = 0; axis < t->spec.rank; axis++)
      parcel.words[at + 2 + axis] = t->spec.dims[axis];
    copy_elements((char *)(parcel.words + data), t->data, t);
    at = data + words_of(t);
  }
  return true;
}

// Gives NULL if that was all: the parcel then has the results, or the status of a failed start.
// Otherwise it gives the run, as startCall and resume would have left it, with the latter's status.
df_run *DF_EXPORT(callWithParcel)(df_graph *function, int count, int32_t budget) {
  df_run *run = read_arguments(count) == DF_OK ? df_abi_startCall(function, false) : NULL;
  if (!run) {
    parcel.status = df_error_code();
    df_marshal_clear();
    return NULL;
  }
  parcel.status = df_abi_resume(run, budget);
  if (parcel.status != DF_OK || !write_results(&df_marshalled.tensors)) return run;
  df_marshal_clear();
  df_release(run);
  return NULL;
}

// As evaluate. Gives true if the results are in the parcel, and the marshal area is cleared.
bool DF_EXPORT(evaluateWithParcel)(int op, int count) {
  parcel.status = read_arguments(count);
  if (parcel.status == DF_OK) parcel.status = df_abi_evaluate(op, 0);
  if (parcel.status != DF_OK || !write_results(&df_marshalled.tensors)) return false;
  df_marshal_clear();
  return true;
}
