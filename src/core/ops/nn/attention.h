// Attention as one op of the compiler: a product of queries and keys, elementwise steps around a
// softmax, and a product with values. It goes through the queries in blocks, so that it never holds
// all the scores. compile/plan/attention.h finds it in a graph.
#ifndef DF_OPS_NN_ATTENTION_H
#define DF_OPS_NN_ATTENTION_H

#include "ops/elementwise/formula.h"

// What an axis of a tensor runs over. A smaller number is that batch axis of the scores.
enum { DF_QUERY_AXIS = DF_MAX_RANK, DF_KEY_AXIS, DF_FEATURE_AXIS, DF_AXIS_ROLES };

typedef struct df_axis_roles {
  uint8_t of[DF_MAX_RANK];
} df_axis_roles;

// The first inputs of the node. The others are scales and masks.
enum { DF_QUERY_INPUT, DF_KEY_INPUT, DF_VALUE_INPUT, DF_MOST_ATTENTION_STEPS = 64 };

// One step on a block of queries. Step 0 is the first product; any other applies a `variant` to
// the results of earlier steps, or else is the softmax, or else loads its part of an `input`.
typedef struct df_attention_step {
  const df_variant *variant;
  uint8_t operands[DF_MAX_OPERANDS], operand_count;
  uint8_t input;
  uint8_t width;    // of an element of its result, in bytes
  bool has_scores;  // it follows from the scores, and overwrites them
} df_attention_step;

typedef struct df_attention {
  df_object object;
  df_nodes members;  // the nodes that it stands for
  // The last axis of the queries and of the result is that of the features. That of the keys and of
  // the values is too, or else runs over the keys.
  df_axis_roles inputs[DF_MOST_ATTENTION_STEPS], result;
  df_attention_step steps[DF_MOST_ATTENTION_STEPS];
  int step_count, softmax;
  // A logit only rises or only falls with its score, and a weight of zero stays so. Then keys that
  // a mask hides can be told without their scores, and skipped.
  bool is_monotonic;
} df_attention;

// Its one attribute is a df_attention. All sizes are known and positive, but for the number of
// keys, in which the keys and the values agree.
extern const df_op df_fused_attention;
// A Slice of the leading rows, which shares their elements.
extern const df_op df_leading_rows;

df_attention *df_attention_new(void);

#endif
