// What libFuzzer calls. FUZZ_TARGET names the target.
#include <stdlib.h>
#include <string.h>

#include "../native/fuzz/targets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *target = getenv("FUZZ_TARGET");
  bool graph = target && strcmp(target, "graph") == 0;
  (void)fuzz_checked(graph ? fuzz_graph : fuzz_vocabulary, data, size);
  return 0;
}
