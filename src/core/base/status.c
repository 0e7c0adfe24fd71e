#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_CAPACITY = 4096 };

_Thread_local uint32_t df_error_cause;
static _Thread_local df_status last_code;
static _Thread_local char message[MESSAGE_CAPACITY];

static void write_at(size_t offset, const char *format, va_list args) {
  if (vsnprintf(message + offset, MESSAGE_CAPACITY - offset, format, args) < 0) message[offset] = 0;
}

void df_error_set(df_status code, const char *format, ...) {
  last_code = code;
  df_error_cause = 0;
  va_list args;
  va_start(args, format);
  write_at(0, format, args);
  va_end(args);
}

void df_error_prepend(const char *format, ...) {
  char rest[MESSAGE_CAPACITY];
  memcpy(rest, message, MESSAGE_CAPACITY);
  va_list args;
  va_start(args, format);
  write_at(0, format, args);
  va_end(args);
  df_error_append("%s", rest);
}

void df_error_append(const char *format, ...) {
  va_list args;
  va_start(args, format);
  write_at(strlen(message), format, args);
  va_end(args);
}

df_status(df_error_code)(void) { return last_code; }

const char *df_error_message(void) { return message; }

const char *df_status_name(df_status code) {
  static const char *const names[] = {
      [DF_OK] = "Ok",
      [DF_INVALID_ARGUMENT] = "InvalidArgument",
      [DF_OUT_OF_RANGE] = "OutOfRange",
      [DF_FAILED_PRECONDITION] = "FailedPrecondition",
      [DF_NOT_FOUND] = "NotFound",
      [DF_UNIMPLEMENTED] = "Unimplemented",
      [DF_RESOURCE_EXHAUSTED] = "ResourceExhausted",
      [DF_DATA_LOSS] = "DataLoss",
      [DF_CANCELLED] = "Cancelled",
      [DF_SUSPENDED] = "Suspended",
  };
  return names[code];
}
