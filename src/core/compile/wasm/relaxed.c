#include "compile/wasm/relaxed.h"

#include "compile/wasm/inline.h"
#include "kernels/tile.h"

enum { KERNELS = sizeof df_strip_kernels / sizeof *df_strip_kernels };

static df_module *installed;

void df_instantiate_multiply_add(void) {
  if (installed) df_module_instantiate(installed);
}

void df_use_multiply_add(void) {
  df_module *module = df_module_new();
  int routines[KERNELS];
  bool copied = module != NULL;
  for (int i = 0; i < KERNELS && copied; i++) {
    df_code code = {.module = module};
    copied = df_inline_with_multiply_add(&code, (df_function)df_strip_kernels[i]);
    routines[i] = df_module_add(module, &code);
  }
  if (!copied || df_module_install(module) != DF_OK) {
    df_release(module);
    return;
  }
  installed = module;
  for (int i = 0; i < KERNELS; i++) {
    df_strip_kernels[i] = (df_strip_kernel *)module->functions[routines[i]];
  }
}
