// What is done to the output of a product or a convolution while that is still in the cache.
#ifndef DF_KERNELS_EPILOGUE_H
#define DF_KERNELS_EPILOGUE_H

// A kernel calls `advance`, as often or as seldom as it likes, when it is done with all of its
// output before `end`. Whoever gave it the epilogue sees to the rest afterwards.
typedef struct df_epilogue {
  void (*advance)(struct df_epilogue *self, const float *end);
} df_epilogue;

#endif
