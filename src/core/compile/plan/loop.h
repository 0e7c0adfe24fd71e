// The plan of a fused loop: a While on small values, which runs as one piece of generated code with
// its condition and its branches. Each node is a step of that code. Any step can also be run by the
// node's own kernel, which is how a rare op runs, and how a bad index gets its error.
//
// The plan borrows its nodes and values from the loop's functions.
#ifndef DF_COMPILE_PLAN_LOOP_H
#define DF_COMPILE_PLAN_LOOP_H

#include "compile/plan/fusion.h"

enum {
  // In elements: the largest value that is kept in registers, that gets code with no inner loop,
  // and that a step may make. Beyond the last, the executor's own costs no longer matter.
  DF_MOST_IN_REGISTERS = 64,
  DF_MOST_UNROLLED = 128,
  DF_MOST_IN_SCRATCH = 4096,
  // Fewer adjacent elements than this are moved one by one.
  DF_LEAST_RUN = 16,
  // The most inputs and outputs of a step.
  DF_MOST_STEP_OPERANDS = 72,
};

typedef enum df_storage {
  DF_IN_REGISTERS,
  DF_IN_SCRATCH,
  DF_IN_CONSTANT,
  DF_IN_OTHER,  // in its `whole`
  // The last two are reached through a slot.
  DF_IN_SLOT,      // the tensor or the list that holds a loop variable
  DF_IN_VARIABLE,  // the value of the variable whose handle is in a slot
} df_storage;

// Where a value is. Values that differ only in their shape share one.
typedef struct df_place {
  df_storage storage;
  int id;              // its index in `places`
  df_value value;      // the first that it was given to
  int slot;            // the index of a loop variable
  int version;         // of the slot: it changes with each write in place
  int32_t offset;      // of its own scratch memory, for a value that could lie there
  int made, last_use;  // indices of steps
  // For adjacent elements of another value, which are not copied: its place, and the first of them.
  struct df_place *whole;
  int32_t first;
} df_place;

typedef enum df_step_kind {
  DF_STEP_COMPUTE,  // a fusible node
  DF_STEP_MOVE,     // element i of an output is elements[i]
  DF_STEP_WRITE,    // element i of the updates goes to elements[i].index of the output
  DF_STEP_FOLD,     // element i of the output combines `depth` terms, from term i * depth on
  DF_STEP_LIST,     // an op on a flat list
  DF_STEP_KERNEL,
  DF_STEP_ENTER,  // these surround the steps of one function of a branch
  DF_STEP_LEAVE,
} df_step_kind;

// An element of one of a node's inputs. An input of -1 stands for zero.
typedef struct df_element {
  int32_t input, index;
} df_element;

// An index that is known only when the step runs. It must be below `limit`, and moves all the
// step's `elements` on by `stride` times itself.
typedef struct df_shift {
  df_element index;
  int32_t limit, stride;
  bool wraps;  // if it is negative, it counts from `limit`
} df_shift;

typedef struct df_loop_step {
  df_step_kind kind;
  const df_node *node;
  int which;             // the output of a move, the input with a write's updates, or the function
  df_element *elements;  // a term of a fold is the product of `factors` of them
  DF_VEC(df_shift) shifts;
  int depth, factors;
  const df_op *combine;  // of a fold; or of a write, which otherwise replaces
  bool from_zeros;       // a write starts from those, and not from input 0
} df_loop_step;

typedef struct df_loop_variable {
  bool is_invariant;
  // For a list: the spec of its elements. For a handle: that of a variable which is read in place.
  const df_spec *content;
  int last_use;  // of its slot
} df_loop_variable;

typedef struct df_loop_plan {
  df_object object;
  const df_node *node;
  df_loop_variable *variables;
  DF_VEC(df_loop_step) steps;
  // The steps before the first of these run only once, and those before the second test the
  // condition.
  int condition_start, body_start;
  DF_VEC(df_place *) places;
  df_map place_of;
  int32_t scratch_bytes;
  int64_t work;  // of one iteration, in about nanoseconds
  bool is_wide;  // some value has 64 bits
} df_loop_plan;

// Makes `loop` the consumer of `fusion`, with a plan and members. False if it cannot be fused.
bool df_plan_loop(df_node *loop, df_fusion *fusion);

static inline df_place *df_place_of(const df_loop_plan *plan, df_value value) {
  return df_map_get(&plan->place_of, df_value_key(value));
}

static inline int32_t df_count_of(df_value value) {
  return (int32_t)df_spec_size(df_spec_of(value));
}

#endif
