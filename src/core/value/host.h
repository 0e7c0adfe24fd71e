// The core's side of a host callback: a key that JavaScript finds the callback by, and a name,
// which the object owns.
#ifndef DF_VALUE_HOST_H
#define DF_VALUE_HOST_H

#include "base/str.h"

// The callback that writes a line to the console.
enum { DF_PRINTER_ID = 1 };

// Each order runs those below it again, so the cost doubles.
enum { DF_MAX_HOST_ORDER = 7 };

typedef struct df_host_key {
  uint32_t id;  // never zero
  int order;    // 0 for a user's callback, 1 for its gradient, and so on
} df_host_key;

typedef struct df_host {
  df_object object;
  df_host_key key;
  df_string *name;
  bool differentiable;
  bool is_kernel;  // of TensorFlow's op `name`, which its node is then shown as
} df_host;

extern const df_class df_host_class;

df_host *df_host_new(df_host_key key, df_string *name, bool differentiable);

#endif
