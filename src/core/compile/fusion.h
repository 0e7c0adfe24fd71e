// Fused nodes: several nodes of a specialised function, run by one emitted routine. Their ops exist
// only in compiled functions, and have one attribute, a df_fusion.
#ifndef DF_COMPILE_FUSION_H
#define DF_COMPILE_FUSION_H

#include "compile/wasm.h"
#include "graph/graph.h"
#include "kernels/reduce.h"

enum {
  DF_MOST_FUSED = 160,
  // A routine is given a pointer to the elements of each input, and then of each output.
  DF_MOST_POINTERS = 4 * DF_MOST_FUSED + 2,
};

typedef struct df_fusion {
  df_object object;
  df_module *module;
  int routine;
  df_nodes members;  // borrowed from the function and its bodies
  // The routine works out any range of `size` elements that starts at a multiple of `grain`, and
  // ends at one or with the last.
  int32_t size, grain;
  bool accumulates;  // for an assignment: the members read the variable, as the last input
  // For a reduction: the elements are made and combined `block` at a time.
  const df_reducer *reducer;
  df_axis axis;
  int32_t block;
} df_fusion;

df_fusion *df_fusion_new(df_module *module);
// NULL if `node` is not fused.
const df_fusion *df_fusion_of(const df_node *node);

// Elementwise nodes of one size. Any output may lie where an input of its spec does.
extern const df_op df_fused;
// The same, and output 0 is assigned to the variable that is the last input.
extern const df_op df_fused_assign;
// The same as df_fused, but output 0 is reduced. The last output is scratch memory.
extern const df_op df_fused_reduce;
// The same as df_fused, as the epilogue of the first member: a product or a convolution of the
// first two inputs, which is made in output 0.
extern const df_op df_fused_product;
// A While whose state stays in registers. Its routine changes the outputs, for at most a number of
// steps, and gives whether there are more.
extern const df_op df_fused_loop;

// Makes a fusion end in `node`, if that is a reduction which would otherwise read its elements from
// beyond the cache. Gives how many elements of scratch memory that takes, or 0.
int32_t df_fusion_reduce(df_fusion *fusion, const df_node *node);

#endif
