// The core's side of a host callback: an id that JavaScript finds the callback by, and a name.
#ifndef DF_VALUE_HOST_H
#define DF_VALUE_HOST_H

#include "base/str.h"

// The callback that writes a line to the console.
enum { DF_PRINTER_ID = 1 };

typedef struct df_host {
  df_object object;
  uint32_t id;
  df_string *name;
  // How many times over it can be differentiated. The callback for its gradient has the next id.
  int orders;
} df_host;

extern const df_class df_host_class;

df_host *df_host_new(uint32_t id, df_string *name, int orders);

#endif
