// Errors as values. A function that can fail returns a df_status (or NULL) after recording a
// message for its thread and releasing what it took.
#ifndef DF_BASE_STATUS_H
#define DF_BASE_STATUS_H

#include <stdint.h>

#define DF_PRINTF(at, from) __attribute__((format(printf, at, from)))

typedef enum df_status {
  DF_OK,
  DF_INVALID_ARGUMENT,
  DF_OUT_OF_RANGE,
  DF_FAILED_PRECONDITION,
  DF_NOT_FOUND,
  DF_UNIMPLEMENTED,
  DF_RESOURCE_EXHAUSTED,
  DF_DATA_LOSS,
  DF_CANCELLED,
  // Not an error: a kernel or a run has paused and expects to be resumed.
  DF_SUSPENDED,
} df_status;

// Returns from the calling function unless `expression` gives DF_OK.
#define DF_TRY(expression)            \
  do {                                \
    df_status tried = (expression);   \
    if (tried != DF_OK) return tried; \
  } while (0)

// Records an error and returns `code`. Never allocates; a very long message is cut short.
#define df_fail(code, ...) (df_error_set((code), __VA_ARGS__), (code))
#define df_invalid(...) df_fail(DF_INVALID_ARGUMENT, __VA_ARGS__)
void df_error_set(df_status code, const char *format, ...) DF_PRINTF(2, 3);

// The error of work that an exception from the engine has left half done; see abi/recovery.c.
#define df_fail_interrupted() \
  df_fail(DF_DATA_LOSS, "a stack overflow in JavaScript has left this half done; start it again")

// Add context around the recorded message.
void df_error_prepend(const char *format, ...) DF_PRINTF(1, 2);
void df_error_append(const char *format, ...) DF_PRINTF(1, 2);

// The last error recorded on this thread: what to return after a function gave NULL.
df_status df_error_code(void);
#ifdef __clang_analyzer__
// The analyser cannot see that this is never DF_OK.
static inline df_status df_analysed_error_code(void) {
  df_status code = df_error_code();
  return code == DF_OK ? DF_RESOURCE_EXHAUSTED : code;
}
#define df_error_code() df_analysed_error_code()
#endif
const char *df_error_message(void);

// If a callback threw that error, JavaScript's number for what it threw. A new error zeroes it.
extern _Thread_local uint32_t df_error_cause;

// The name that JavaScript knows a code by, such as "InvalidArgument".
const char *df_status_name(df_status code);

#endif
