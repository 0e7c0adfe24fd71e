// Fusions: several nodes of a specialised function that run as one piece of generated code. A fused
// node has one of the ops below, which exist only in compiled functions, and a df_fusion as its one
// attribute. The fusion borrows its nodes and values from the function and its bodies.
#ifndef DF_COMPILE_PLAN_FUSION_H
#define DF_COMPILE_PLAN_FUSION_H

#include "graph/graph.h"
#include "kernels/reduce.h"

enum {
  // The most members of an elementwise fusion.
  DF_MOST_FUSED = 160,
  // The most inputs and outputs of a fused node.
  DF_MOST_FUSED_OPERANDS = 4 * DF_MOST_FUSED + 2,
  // A flat domain is divided at multiples of this many bytes of its widest values: a cache line.
  DF_GRAIN_BYTES = 64,
};

// The elements that an elementwise fusion computes, in row-major order. Adjacent axes that each
// operand treats alike are merged, and axes of size 1 are left out; so without broadcasting the
// rank is at most 1. A row lies along the first axis after the channels, and a domain of one row is
// called flat.
typedef struct df_domain {
  int32_t size;
  int rank;
  int32_t dims[DF_MAX_RANK];  // the innermost first
  int channels;               // dims[0] if that axis is short, as channels.h says; else 1
  // The work may be divided at any multiple of this: a row, unless the domain is flat.
  int32_t grain;
} df_domain;

// A tensor that generated code reads or writes.
typedef struct df_fused_operand {
  df_value value;  // as the members know it
  // Bit i is set if the tensor has axis i of the domain, and clear if it is broadcast along that.
  uint32_t axes;
  uint32_t spans;  // the same before axes are merged, as df_axes_among gives it
} df_fused_operand;
typedef DF_VEC(df_fused_operand) df_fused_operands;

typedef struct df_fusion {
  df_object object;
  // The nodes that the code computes, each after its inputs. What they read is an input, another
  // member, or a constant of one element.
  df_nodes members;
  df_fused_operands inputs, outputs;
  bool is_wide;   // some value has 64 bits
  bool is_mixed;  // some members have channels, and others one element for each position
  df_domain domain;

  // Nodes that the fused node stands for besides; see the ops. Either may be NULL.
  df_node *producer, *consumer;
  bool accumulates;           // of an assignment: the last input is the variable's current value
  df_axis axis;               // of a reduction: its input, as seen from the reduced axes
  int32_t block;              // of a reduction: how many elements are made and reduced at a time
  struct df_loop_plan *loop;  // of a loop; owned

  // What a target has made of all that. The fusion owns `module`.
  struct {
    df_status (*kernel)(df_kernel *k);
    void *module;
    int entry;
  } code;
} df_fusion;

// Elementwise nodes of one size. The node has the inputs and outputs of its fusion, and any output
// may lie where an input of its spec does. The next four differ from it as they say.
extern const df_op df_fused;
// The fusion is mixed. An input of an output's spec may then be read along other axes, so no output
// lies where an input does.
extern const df_op df_fused_mixed;
// The consumer assigns output 0 to a variable, whose handle is the node's last input.
extern const df_op df_fused_assign;
// The consumer reduces output 0, which is never stored whole. The node's output 0 is the result of
// that, and its last output is scratch memory.
extern const df_op df_fused_reduce;
// The producer is a product or a convolution, and the members are its epilogue. It makes input 0 in
// the memory of output 0, from the node's first two inputs.
extern const df_op df_fused_product;
// The consumer is a While, whose inputs and outputs the node has. The members are the nodes of its
// functions, and the rest is in `loop`; see loop.h.
extern const df_op df_fused_loop;

df_fusion *df_fusion_new(void);
// Borrowed; NULL if `node` is not fused.
df_fusion *df_fusion_of(const df_node *node);

// The nodes that a fusion stands for: its producer, members and consumer. NULL past the last.
df_node *df_fusion_node(const df_fusion *fusion, int index);
static inline int df_fusion_node_count(const df_fusion *fusion) {
  return (fusion->producer != NULL) + fusion->members.count + (fusion->consumer != NULL);
}

#endif
