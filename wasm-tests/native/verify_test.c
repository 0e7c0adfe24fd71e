// The verifier, on graphs that are damaged as a faulty pass would leave them.
#include "graph/verify.h"

#include "check.h"
#include "graph/expr.h"
#include "graph/function.h"

static const df_spec VECTOR = {.dtype = DF_FLOAT32, .rank = 1, .dims = {4}};

enum { X, NEGATED, SQUARED, SUM, PRODUCT };

// (-x + x^2) * -x, scheduled in that order, with nothing in the arena.
static df_graph *scheduled(void) {
  df_builder b = df_begin_function(NULL, "f");
  df_value x = df_parameter(&b, &VECTOR, "x");
  df_value negated = df_neg(&b, x);
  df_value result = df_mul(&b, df_add(&b, negated, df_square(&b, x)), negated);
  df_graph *f = df_end_function(&b, &(df_values){.items = &result, .count = 1});
  CHECK(f);
  for (int id = NEGATED; id <= PRODUCT; id++)
    CHECK_OK(df_vec_push(&f->targets, f->nodes.items[id]));
  CHECK_OK(df_schedule_verify(f));
  return f;
}

static df_output *output(const df_graph *f, int id) { return f->nodes.items[id]->outputs.items; }

static void check_refused(df_graph *f, const char *fragment) {
  CHECK_FAILS(df_schedule_verify(f), DF_INVALID_ARGUMENT, fragment);
  df_release(f);
}

TEST(the_verifier_refuses_a_cycle) {
  df_graph *f = scheduled();
  f->nodes.items[NEGATED]->inputs.items[0] = df_result(f->nodes.items[SUM], 0);
  check_refused(f, "cycle");
}

TEST(the_verifier_refuses_an_edge_from_another_graph) {
  df_graph *f = scheduled(), *other = scheduled();
  f->nodes.items[SUM]->inputs.items[0] = df_result(other->nodes.items[NEGATED], 0);
  check_refused(f, "node AddV2: an input is not a node of this graph");
  df_release(other);
}

TEST(the_verifier_refuses_a_shape_that_does_not_follow_from_the_inputs) {
  df_graph *f = scheduled();
  output(f, NEGATED)->spec.dims[0] = DF_UNKNOWN;
  output(f, SQUARED)->spec.dims[0] = DF_UNKNOWN;
  check_refused(f, "output 0 is float32[4], not float32[null]");
}

TEST(the_verifier_refuses_a_schedule_that_reads_a_value_too_soon) {
  df_graph *f = scheduled();
  f->targets.items[1] = f->nodes.items[SUM];
  f->targets.items[2] = f->nodes.items[SQUARED];
  check_refused(f, "Square is read before it has run");
}

TEST(the_verifier_lets_a_tensor_in_the_arena_overwrite_only_one_that_is_dead) {
  df_graph *f = scheduled();
  enum { SLOT = DF_TENSOR_HEADER + 16 };
  f->arena_bytes = 2 * SLOT;
  output(f, NEGATED)->arena_offset = DF_TENSOR_HEADER;
  output(f, SQUARED)->arena_offset = output(f, SUM)->arena_offset = SLOT + DF_TENSOR_HEADER;
  CHECK_OK(df_schedule_verify(f));
  output(f, SUM)->arena_offset = DF_TENSOR_HEADER;
  check_refused(f, "AddV2 overwrites Neg");
}

TEST(the_verifier_keeps_a_tensor_alive_for_its_views) {
  enum { SLOT = DF_TENSOR_HEADER + 16 };
  df_builder b = df_begin_function(NULL, "f");
  df_value x = df_parameter(&b, &VECTOR, "x");
  df_value base = df_neg(&b, x);
  df_value view = df_apply(&b, "Squeeze", df_apply(&b, "Squeeze", base));
  df_value other = df_square(&b, x);
  df_value result = df_add(&b, view, other);
  df_graph *f = df_end_function(&b, &(df_values){.items = &result, .count = 1});
  CHECK(f);
  f->arena_bytes = f->nodes.count * SLOT;
  for (int id = 1; id < f->nodes.count; id++) {
    CHECK_OK(df_vec_push(&f->targets, f->nodes.items[id]));
    if (id != result.node->id) output(f, id)->arena_offset = id * SLOT + DF_TENSOR_HEADER;
  }
  // The header of the first view is dead once the second has been made.
  output(f, other.node->id)->arena_offset = output(f, view.node->id - 1)->arena_offset;
  CHECK_OK(df_schedule_verify(f));
  output(f, other.node->id)->arena_offset = output(f, base.node->id)->arena_offset;
  check_refused(f, "Square overwrites Neg");
}

TEST(a_pass_fails_on_a_malformed_result_and_leaves_word_of_it) {
  df_builder b = df_begin_function(NULL, "f");
  df_value y = df_neg(&b, df_parameter(&b, &VECTOR, "x"));
  CHECK(y.node);
  y.node->outputs.items[0].spec.dims[0] = 5;
  CHECK(!df_end_function(&b, &(df_values){.items = &y, .count = 1}));
  CHECK_STR(df_take_verifier_fault(),
            "malformed graph after building: f: node Neg: output 0 is float32[5], not float32[4]");
  CHECK(!df_take_verifier_fault());
}
