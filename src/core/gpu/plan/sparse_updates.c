#include "gpu/plan/sparse_updates.h"

#include "graph/expr.h"
#include "ops/named.h"

// What a node, or its output, is to the update.
typedef enum role {
  UNRELATED,
  IDS,        // the distinct ones
  POSITIONS,  // of each id among those
  SHAPE,      // of the distinct ids
  COUNT,
  SUMS,     // the gradient for each id; in the new rows it is zero
  SQUARES,  // of those, and so zero there too
  ROWS,     // any other value that has a row for each id
  NORM,     // the sum of the squares, which the new rows do not change
  WRITE,
  OTHER,  // a use that rules the rewrite out
} role;

typedef struct update {
  const df_planner *p;
  const df_node *unique;
  role *roles;   // by node id
  int32_t rows;  // of the variables; 0 until one is met
} update;

// What the writes of rows become. The rewrite turns them into values, so they never run.
#define MASKED_WRITE(name_)                                                                 \
  {                                                                                         \
    .name = (name_), .kind = DF_OP_UPDATE, .effects = DF_WRITES,                            \
    .inputs = DF_ARGS(DF_ARG_FIXED("resource", DF_RESOURCE), DF_ARG_FIXED("mask", DF_BOOL), \
                      DF_ARG_FIXED("rows", DF_FLOAT32))                                     \
  }
static const df_op masked_add = MASKED_WRITE("MaskedAdd");
static const df_op masked_update = MASKED_WRITE("MaskedUpdate");

// NULL if `node` is no write of rows.
static const df_op *masked_form_of(const df_node *node) {
  if (df_is_named(node, "ResourceScatterAdd")) return &masked_add;
  return df_is_named(node, "ResourceScatterUpdate") ? &masked_update : NULL;
}

static role role_of(const update *u, df_value value) {
  if (value.node == u->unique) return value.index == 0 ? IDS : POSITIONS;
  role own = u->roles[value.node->id];
  return own == NORM ? UNRELATED : own;
}

static role input_role(const update *u, const df_node *node, int input) {
  return role_of(u, df_input(node, input));
}

static bool has_rows(role r) { return r == SUMS || r == SQUARES || r == ROWS; }

static bool is_fixed(const update *u, df_value value) {
  return role_of(u, value) == UNRELATED && df_spec_is_defined(df_spec_of(value));
}

// The variable must be one that the plan turns into a value.
static role access_role(update *u, const df_node *node) {
  df_value handle = df_input(node, 0);
  df_spec content = df_spec_content(df_spec_of(handle));
  if (input_role(u, node, 1) != IDS || !df_variable_number(u->p, handle) ||
      content.dtype != DF_FLOAT32 || !df_spec_is_defined(&content) || content.dims[0] == 0 ||
      df_buffer_bytes(&content) > u->p->scope->limits.buffer_bytes ||
      (u->rows > 0 && content.dims[0] != u->rows)) {
    return OTHER;
  }
  u->rows = content.dims[0];
  if (node->op == &df_op_resource_gather) return node->attrs[0].i == 0 ? ROWS : OTHER;
  return has_rows(input_role(u, node, 2)) ? WRITE : OTHER;
}

// The other operands must be alike for all rows. A formula on integers might fail in a new row.
static role formula_role(const update *u, const df_node *node) {
  const df_spec *result = &node->outputs.items[0].spec;
  if (result->dtype != DF_FLOAT32 && result->dtype != DF_BOOL) return OTHER;
  for (int i = 0; i < node->inputs.count; i++) {
    const df_spec *spec = df_spec_of(df_input(node, i));
    bool fits =
        has_rows(input_role(u, node, i))
            ? spec->rank == result->rank
            : is_fixed(u, df_input(node, i)) && (spec->rank < result->rank || spec->dims[0] == 1);
    if (!fits) return OTHER;
  }
  return df_is_named(node, "Square") && input_role(u, node, 0) == SUMS ? SQUARES : ROWS;
}

static role find_role(update *u, const df_node *node) {
  bool is_related = false;
  for (int i = 0; i < node->inputs.count; i++) is_related |= input_role(u, node, i) != UNRELATED;
  if (!is_related) return UNRELATED;
  if (!df_is_meant_for_gpu(u->p, node)) return OTHER;
  if (node->op == &df_op_resource_gather || masked_form_of(node)) return access_role(u, node);
  if (df_is_formula(node)) return formula_role(u, node);
  role first = input_role(u, node, 0);
  if (df_is_named(node, "Shape")) return first == IDS ? SHAPE : OTHER;
  if (df_is_named(node, "UnsortedSegmentSum")) {
    bool sums = input_role(u, node, 1) == POSITIONS && input_role(u, node, 2) == COUNT;
    return sums && is_fixed(u, df_input(node, 0)) ? SUMS : OTHER;
  }
  if (node->outputs.count != 1 || node->outputs.items[0].spec.rank != 0) return OTHER;
  if (df_is_named(node, "StridedSlice")) return first == SHAPE && node->settled ? COUNT : OTHER;
  return df_is_named(node, "Sum") && first == SQUARES && df_constant_of(df_input(node, 1)) ? NORM
                                                                                           : OTHER;
}

static bool find_roles(update *u, const df_nodes *order, int at) {
  for (int i = at + 1; i < order->count; i++) {
    const df_node *node = order->items[i];
    if ((u->roles[node->id] = find_role(u, node)) == OTHER) return false;
  }
  const df_values *results = &u->p->function->results;
  for (int i = 0; i < results->count; i++) {
    if (role_of(u, results->items[i]) != UNRELATED) return false;
  }
  return u->rows > 0;
}

static df_value filled(df_builder *b, bool element, int32_t count) {
  return df_apply(b, "BroadcastTo", df_scalar(b, DF_BOOL, element), df_int_vector(b, count));
}

// Both ops have only attributes that own nothing, and `dtype` is the last.
static void read_all_rows(df_node *gather) {
  gather->op = &df_op_read_variable;
  gather->attrs[0] = gather->attrs[1];
  gather->inputs.count = 1;
}

static void edit_nodes(const update *u, df_builder *b, df_nodes *order, int at) {
  df_value ids = df_input(u->unique, 0), rows = df_int(b, u->rows);
  df_value mask =
      df_apply(b, "TensorScatterUpdate", filled(b, false, u->rows),
               df_apply(b, "ExpandDims", ids, df_int(b, -1)), filled(b, true, df_elements_of(ids)));
  if (b->status != DF_OK) return;
  int kept = at + 1;
  for (int i = at + 1; i < order->count; i++) {
    df_node *node = order->items[i];
    role own = u->roles[node->id];
    if (own != SHAPE && own != COUNT) order->items[kept++] = node;
    if (own == UNRELATED) continue;
    if (own == WRITE) node->op = masked_form_of(node);
    if (node->op == &df_op_resource_gather) read_all_rows(node);
    for (int j = 0; j < node->inputs.count; j++) {
      role given = input_role(u, node, j);
      if (given == IDS) node->inputs.items[j] = mask;
      if (given == POSITIONS) node->inputs.items[j] = ids;
      if (given == COUNT) node->inputs.items[j] = rows;
    }
    if (has_rows(own)) node->outputs.items[0].spec.dims[0] = u->rows;
    node->settled = true;
  }
  order->count = kept;
}

bool df_mask_sparse_update(const df_planner *p, df_builder *b, df_nodes *order, int at) {
  const df_node *node = order->items[at];
  if (!df_is_named(node, "Unique") || !node->settled || !df_is_meant_for_gpu(p, node)) return false;
  df_value ids = df_input(node, 0);
  if (!df_dtype_in(df_spec_of(ids)->dtype, DF_INDICES) || df_elements_of(ids) == 0) return false;
  update u = {p, node, .roles = df_new(role, p->function->nodes.count)};
  if (!u.roles) return !df_builder_ok(b, df_error_code());
  bool is_update = find_roles(&u, order, at);
  if (is_update) edit_nodes(&u, b, order, at);
  df_free(u.roles);
  return is_update;
}

bool df_is_masked_write(const df_node *node) {
  return node->op == &masked_add || node->op == &masked_update;
}

df_value df_apply_masked(df_builder *b, const df_node *node, df_value old) {
  df_spec column = *df_spec_of(old);
  for (int axis = 1; axis < column.rank; axis++) column.dims[axis] = 1;
  df_value mask = df_apply(b, "Reshape", df_input(node, 1), df_static_shape(b, &column));
  df_value rows = df_input(node, 2);
  if (node->op == &masked_add) rows = df_apply(b, "AddV2", old, rows);
  return df_apply(b, "SelectV2", mask, rows, old);
}
