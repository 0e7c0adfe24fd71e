#include "gpu/kernels/window.h"

#include "ops/nn/sliding.h"

// A gradient takes a shape in the place of the array that it makes.
static const df_spec *array_at(const df_node *node, int input) {
  const df_spec *given = df_spec_of(df_input(node, input));
  return given->rank == 1 ? &node->outputs.items[0].spec : given;
}

const df_spec *df_filter_of(const df_node *node) { return array_at(node, 1); }

// The op's rule has accepted the node, so nothing here fails.
df_sliding df_window_of(const df_node *node) {
  const df_infer rule = {.op = node->op, .attrs = node->attrs};
  int ksize[2];
  (void)df_sliding_pair(&rule, "ksize", ksize);
  const int *taps = node->op->kind == DF_OP_CONVOLUTION ? df_filter_of(node)->dims : ksize;
  df_sliding window;
  df_spec output;
  (void)df_sliding_geometry(&rule, array_at(node, 0), taps, &window, &output);
  return window;
}

void df_wgsl_axis(df_shader *s, const char *name, const df_sliding_axis *axis) {
  df_wgsl_const(s, df_wgsl_format(s, "INPUT_%s", name), axis->input);
  df_wgsl_const(s, df_wgsl_format(s, "OUTPUT_%s", name), axis->output);
  df_wgsl_const(s, df_wgsl_format(s, "TAPS_%s", name), axis->taps);
  df_wgsl_const(s, df_wgsl_format(s, "STRIDE_%s", name), axis->stride);
  df_wgsl_const(s, df_wgsl_format(s, "DILATION_%s", name), axis->dilation);
  df_wgsl_const(s, df_wgsl_format(s, "BEFORE_%s", name), axis->before);
}

void df_wgsl_window(df_shader *s, const df_sliding *window) {
  df_wgsl_const(s, "BATCH", window->batch);
  df_wgsl_const(s, "CHANNELS", window->channels);
  df_wgsl_axis(s, "Y", &window->y);
  df_wgsl_axis(s, "X", &window->x);
}
