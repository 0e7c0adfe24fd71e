// What is done to the output of a product or a convolution while that is still in the cache.
#ifndef DF_KERNELS_EPILOGUE_H
#define DF_KERNELS_EPILOGUE_H

#include <stdbool.h>

// A kernel calls `advance`, as often or as seldom as it likes, when it is done with all of its
// output before `end`. Whoever gave it the epilogue sees to the rest afterwards.
typedef struct df_epilogue {
  void (*advance)(struct df_epilogue *self, const float *end);

  // Or else it calls `run`, from any thread, once for each range of the elements of its output, and
  // then sets `is_done`. A range starts at a multiple of `grain`, and ends at one or with the
  // output. It may be run again once the kernel has written it again.
  void (*run)(struct df_epilogue *self, int begin, int end);
  int grain;
  bool is_done;
} df_epilogue;

#endif
