#include "gpu/kernels/families.h"

#include <string.h>

bool df_always_checks(const df_node *node) {
  (void)node;
  return true;
}

static const df_gpu_op *search(const char *name) {
  static const df_gpu_op *const families[] = {
      df_gpu_reductions, df_gpu_searches,  df_gpu_movements, df_gpu_slices,    df_gpu_pads,
      df_gpu_joins,      df_gpu_diagonals, df_gpu_encodings, df_gpu_gathers,   df_gpu_scatters,
      df_gpu_samples,    df_gpu_products,  df_gpu_quantized, df_gpu_depthwise, df_gpu_convolutions,
      df_gpu_pools,      df_gpu_resizes,   df_gpu_crops,     df_gpu_scans,
  };
  for (size_t i = 0; i < sizeof families / sizeof *families; i++) {
    for (const df_gpu_op *op = families[i]; op->name; op++) {
      if (strcmp(op->name, name) == 0) return op;
    }
  }
  return NULL;
}

// The plan asks many times for each node, so the last answers are kept.
const df_gpu_op *df_gpu_op_find(const df_op *op) {
  enum { KEPT = 251 };
  static struct {
    const df_op *op;
    const df_gpu_op *found;
  } answers[KEPT];
  size_t at = (uintptr_t)op % KEPT;
  if (answers[at].op != op) answers[at].found = search(op->name);
  answers[at].op = op;
  return answers[at].found;
}
