#include "compile/wasm/relaxed.h"

#include "compile/wasm/inline.h"
#include "kernels/conv/depthwise.h"
#include "kernels/conv/sparse.h"
#include "kernels/softmax.h"
#include "kernels/tile.h"

#define TABLE(kernels) \
  { (kernels), sizeof(kernels) / sizeof *(kernels) }

// The arrays of microkernels. All pointers to functions are alike in WebAssembly.
static const struct {
  void *kernels;
  int count;
} tables[] = {TABLE(df_strip_kernels), TABLE(df_sparse_kernels), TABLE(df_depthwise_kernels),
              TABLE(df_softmax_kernels)};

// NULL past the last.
static df_function *kernel_at(int index) {
  for (size_t i = 0; i < sizeof tables / sizeof *tables; index -= tables[i++].count) {
    if (index < tables[i].count) return (df_function *)tables[i].kernels + index;
  }
  return NULL;
}

static df_module *installed;

void df_instantiate_multiply_add(void) {
  if (installed) df_module_instantiate(installed);
}

void df_use_multiply_add(void) {
  enum { MOST_KERNELS = 64 };
  df_module *module = df_module_new();
  int routines[MOST_KERNELS], count = 0;
  bool copied = module != NULL;
  for (; copied && count < MOST_KERNELS && kernel_at(count); count++) {
    df_code code = {.module = module};
    copied = df_inline_with_multiply_add(&code, *kernel_at(count));
    routines[count] = df_module_add(module, &code);
  }
  if (!copied || df_module_install(module) != DF_OK) {
    df_release(module);
    return;
  }
  installed = module;
  for (int i = 0; i < count; i++) *kernel_at(i) = module->functions[routines[i]];
}
