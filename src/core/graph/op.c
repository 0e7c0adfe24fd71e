#include "graph/op.h"

#include <string.h>

#include "base/map.h"

df_value df_zero_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)b, (void)node, (void)upstream, (void)input;
  return DF_NO_VALUE;
}

df_value df_identity_grad(df_builder *b, const df_node *node, df_value upstream, int input) {
  (void)b, (void)node, (void)input;
  return upstream;
}

const df_op *df_op_find(const char *name) {
  // Remembers the last op found for each hash, so that the table is seldom searched.
  enum { BUCKETS = 512 };
  static _Thread_local const df_op *recent[BUCKETS];
  const df_op **bucket = &recent[df_hash(name, strlen(name)) % BUCKETS];
  if (*bucket && strcmp((*bucket)->name, name) == 0) return *bucket;
  for (int i = 0; i < df_op_count; i++) {
    if (strcmp(df_ops[i]->name, name) == 0) return *bucket = df_ops[i];
  }
  df_error_set(DF_UNIMPLEMENTED, "there is no op named %s", name);
  return NULL;
}

static bool is_list(const df_arg *arg) { return arg->count || arg->mixed; }

// The length of each list if `args` have `count` items in all, or -1 if they cannot.
static int list_length(const df_arg *args, int count) {
  int lists = 0;
  int least = 0;
  for (const df_arg *arg = args; arg && arg->name; arg++) {
    if (is_list(arg)) {
      lists++;
    } else {
      count--;
    }
    // A list of one dtype needs an item to take that dtype from.
    if (arg->count) least = 1;
  }
  if (lists == 0) return count == 0 ? 0 : -1;
  return count >= least && count % lists == 0 ? count / lists : -1;
}

bool df_args_allow(const df_arg *args, int count) { return list_length(args, count) >= 0; }

const df_arg *df_arg_at(const df_arg *args, int count, int index) {
  int length = list_length(args, count);
  for (const df_arg *arg = args; length >= 0 && arg && arg->name; arg++) {
    index -= is_list(arg) ? length : 1;
    if (index < 0) return arg;
  }
  return NULL;
}
