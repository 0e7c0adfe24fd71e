#include "value/host.h"

static size_t live_hosts;

static void clear_host(void *object) { df_release(((df_host *)object)->name); }

const df_class df_host_class = {.name = "host callback", .clear = clear_host, .live = &live_hosts};

df_host *df_host_new(df_host_key key, df_string *name, bool differentiable) {
  df_host *host = df_object_new(df_host, &df_host_class);
  if (!host) return NULL;
  host->key = key;
  host->differentiable = differentiable;
  host->name = df_retain(name);
  return host;
}
