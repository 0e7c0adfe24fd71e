#include "gpu/plan/inlining.h"

enum {
  // This bounds the size of a shader, and the depth to which its writer recurses.
  MOST_NODES = 48,
  // A small value that is only broadcast, such as the scale of a batch norm, costs less to compute
  // again than a dispatch does.
  MOST_BROADCAST_READS = 4,
  MANY_READS = 1000,
};

static df_status add_term(df_terms *terms, df_value value, int home) {
  df_term *term = &terms->items[terms->count++];
  term->value = value;
  term->home = home;
  return df_map_put(&terms->by_value, df_value_key(value), term);
}

int df_extra_bindings(const df_node *node) {
  const df_gpu_op *op = df_gpu_op_of(node);
  return df_can_fail(node) + op->scratch_buffers + (op->kernel ? node->outputs.count - 1 : 0);
}

static bool is_worth_inlining(const df_term *term) {
  const df_node *node = term->value.node;
  const df_gpu_op *op = df_gpu_op_of(node);
  if (term->is_output || df_can_fail(node)) return false;
  if (df_is_view(node) || df_is_broadcast(node)) return true;
  if (op->is_cheap) return !term->is_reread || (op->keeps_rows && op->keeps_rows(node));
  int most_reads = term->is_read_once || term->is_compared ? 1 : MOST_BROADCAST_READS;
  return df_is_formula(node) && !term->is_reread && term->reads <= most_reads;
}

// A device may round the same expression differently in two places, by fusing a multiply and an
// add. Then no element would equal the maximum, whose gradient would be NaN.
static bool compares_input(const df_term *user) {
  const df_node *node = user->value.node;
  bool is_relation = df_is_formula(node) && df_spec_of(user->value)->dtype == DF_BOOL;
  if (!is_relation) return user->is_compared && !df_is_formula(node) && user->home == DF_INLINED;
  return node->inputs.count == 2 && df_spec_of(df_input(node, 0))->dtype == DF_FLOAT32 &&
         df_is_operand(node, 0) && df_is_operand(node, 1);
}

static void count_uses(const df_terms *terms, const df_term *user) {
  const df_node *node = user->value.node;
  bool is_inlined = user->home == DF_INLINED;
  for (int i = 0; i < node->inputs.count; i++) {
    if (!df_is_operand(node, i)) continue;
    df_term *used = df_term_of(terms, df_input(node, i));
    bool broadcasts = (df_is_formula(node) || df_is_broadcast(node)) &&
                      df_elements_of(used->value) < df_elements_of(user->value);
    used->reads += is_inlined ? user->reads : 1;
    if (used->reads > MANY_READS) used->reads = MANY_READS;
    used->is_reread |= df_gpu_op_of(node)->rereads || (is_inlined && user->is_reread);
    used->is_compared |= compares_input(user);
    used->is_read_once |= !broadcasts && (!is_inlined || user->is_read_once);
  }
}

// Its users have been visited.
static void choose_inlined(const df_terms *terms, const df_node *node) {
  df_term *outputs = df_term_of(terms, df_result(node, 0));
  bool is_whole = df_gpu_op_of(node)->kernel, is_needed = df_can_fail(node);
  for (int i = 0; i < node->outputs.count && is_whole; i++) {
    is_needed |= outputs[i].reads > 0 || outputs[i].is_output;
  }
  for (df_term *term = outputs; term < outputs + node->outputs.count; term++) {
    term->is_dead = !is_needed && term->reads == 0 && !term->is_output;
    if (term->is_dead || is_worth_inlining(term)) term->home = DF_INLINED;
    if (!term->is_dead) count_uses(terms, term);
  }
}

// As in df_leaf, for an input of the node of `output`.
static int32_t divisor_of(df_value output, df_value input) {
  const df_node *node = output.node;
  if (df_is_view(node) || df_gpu_op_of(node)->reducer) return 1;
  if (!df_is_formula(node) && !df_is_broadcast(node)) return 0;
  const df_spec *whole = df_spec_of(output), *part = df_spec_of(input);
  int32_t divisor = 1, kept = 1;
  for (int axis = -1; axis >= -whole->rank; axis--) {
    int32_t all = df_spec_dim(whole, axis), own = -axis > part->rank ? 1 : df_spec_dim(part, axis);
    if (own != all && kept > 1) return 0;
    *(own == all ? &kept : &divisor) *= all;
  }
  return divisor;
}

static bool add_leaf(df_term *term, df_leaf leaf, int room) {
  for (df_leaf *known = term->leaves; known < term->leaves + term->leaf_count; known++) {
    if (known->term != leaf.term) continue;
    if (known->divisor != leaf.divisor) known->divisor = 0;
    return true;
  }
  if (term->leaf_count >= room) return false;
  term->leaves[term->leaf_count++] = leaf;
  return true;
}

// False if the expression is too large.
static bool gather_leaves(const df_terms *terms, df_term *term, int room) {
  const df_node *node = term->value.node;
  term->leaf_count = 0;
  term->node_count = 1;
  for (int i = 0; i < node->inputs.count; i++) {
    if (!df_is_operand(node, i)) continue;
    df_term *input = df_term_of(terms, df_input(node, i));
    int32_t divisor = divisor_of(term->value, input->value);
    if (input->home != DF_INLINED) {
      if (!add_leaf(term, (df_leaf){input, divisor}, room)) return false;
      continue;
    }
    term->node_count += input->node_count;
    for (int j = 0; j < input->leaf_count; j++) {
      df_leaf leaf = {input->leaves[j].term, input->leaves[j].divisor * divisor};
      if (!add_leaf(term, leaf, room)) return false;
    }
  }
  return term->node_count <= MOST_NODES;
}

static int weight_of(const df_term *term) {
  return term->leaf_count * MOST_NODES + term->node_count;
}

// Makes a root of the largest expression that is inlined into `node`. False if there is none.
static bool store_largest_input(const df_terms *terms, const df_node *node) {
  df_term *largest = NULL;
  for (int i = 0; i < node->inputs.count; i++) {
    df_term *input = df_is_operand(node, i) ? df_term_of(terms, df_input(node, i)) : NULL;
    if (!input || input->home != DF_INLINED) continue;
    if (!largest || weight_of(input) > weight_of(largest)) largest = input;
  }
  if (largest) largest->home = 0;
  return largest;
}

// A new root changes the leaves of the users that came before, so then all are visited again.
static df_status bound_expressions(const df_terms *terms, int first, int most_bindings) {
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (df_term *term = terms->items + first; term < terms->items + terms->count; term++) {
      const df_node *node = term->value.node;
      int room = most_bindings - 1 - df_extra_bindings(node);
      while (!term->is_dead && !gather_leaves(terms, term, room)) {
        if (!store_largest_input(terms, node)) {
          return df_fail(DF_UNIMPLEMENTED, "%s has more inputs than a shader can bind",
                         node->op->name);
        }
        has_changed = true;
      }
    }
  }
  return DF_OK;
}

df_status df_find_terms(const df_region *region, int most_bindings, df_terms *terms) {
  const df_nodes *nodes = &region->nodes;
  int count = region->inputs.count;
  for (int i = 0; i < nodes->count; i++) count += nodes->items[i]->outputs.count;
  if (!(terms->items = df_new(df_term, count))) return df_error_code();
  for (int i = 0; i < region->inputs.count; i++) {
    DF_TRY(add_term(terms, region->inputs.items[i], DF_REGION_INPUT));
  }
  for (int i = 0; i < nodes->count; i++) {
    for (int j = 0; j < nodes->items[i]->outputs.count; j++) {
      DF_TRY(add_term(terms, df_result(nodes->items[i], j), 0));
    }
  }
  for (int i = 0; i < region->outputs.count; i++) {
    df_term_of(terms, region->outputs.items[i].value)->is_output = true;
  }
  for (int i = nodes->count; i-- > 0;) choose_inlined(terms, nodes->items[i]);
  return bound_expressions(terms, region->inputs.count, most_bindings);
}

void df_terms_free(df_terms *terms) {
  df_free(terms->items);
  df_map_free(&terms->by_value);
}
