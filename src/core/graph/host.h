// The core's side of a host callback: an id that JavaScript finds the callback by, and a name.
#ifndef DF_GRAPH_HOST_H
#define DF_GRAPH_HOST_H

#include "base/str.h"

// The callback that writes a line to the console.
enum { DF_PRINTER_ID = 1 };

typedef struct df_host {
  df_object object;
  uint32_t id;
  df_string *name;
} df_host;

extern const df_class df_host_class;

df_host *df_host_new(uint32_t id, df_string *name);

#endif
