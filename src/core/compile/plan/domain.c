#include "compile/plan/domain.h"

#include "kernels/loops.h"
#include "passes/fusible.h"

static bool is_wide(df_value value) { return df_dtype_size(df_spec_of(value)->dtype) == 8; }

void df_find_width(df_fusion *fusion) {
  for (int i = 0; i < fusion->inputs.count; i++) {
    fusion->is_wide |= is_wide(fusion->inputs.items[i].value);
  }
  for (int i = 0; i < fusion->members.count; i++) {
    const df_node *node = fusion->members.items[i];
    fusion->is_wide |= is_wide(df_result(node, 0));
    for (int j = df_fusible_operands(node); j-- > 0;) fusion->is_wide |= is_wide(df_input(node, j));
  }
}

// `axis` counts from the end.
static bool has_axis(const df_fused_operand *operand, int axis) {
  const df_spec *spec = df_spec_of(operand->value);
  return -axis <= spec->rank && df_spec_dim(spec, axis) > 1;
}

// Whether each input treats `axis` as it does the outermost axis of the domain so far.
static bool can_merge(const df_fusion *fusion, int axis) {
  int rank = fusion->domain.rank;
  for (int i = 0; i < fusion->inputs.count && rank > 0; i++) {
    const df_fused_operand *input = &fusion->inputs.items[i];
    if (has_axis(input, axis) != (input->axes >> (rank - 1) & 1)) return false;
  }
  return rank > 0;
}

static void add_axis(df_fusion *fusion, int axis) {
  uint32_t bit = 1U << fusion->domain.rank;
  for (int i = 0; i < fusion->inputs.count; i++) {
    if (has_axis(&fusion->inputs.items[i], axis)) fusion->inputs.items[i].axes |= bit;
  }
  for (int i = 0; i < fusion->outputs.count; i++) fusion->outputs.items[i].axes |= bit;
  fusion->domain.dims[fusion->domain.rank++] = 1;
}

void df_find_domain(df_fusion *fusion) {
  const df_spec *shape = df_spec_of(df_result(fusion->members.items[0], 0));
  df_domain *domain = &fusion->domain;
  for (int axis = -1; axis >= -shape->rank; axis--) {
    if (df_spec_dim(shape, axis) == 1) continue;
    if (!can_merge(fusion, axis)) add_axis(fusion, axis);
    domain->dims[domain->rank - 1] *= df_spec_dim(shape, axis);
  }
  df_find_width(fusion);
  domain->size = (int32_t)df_spec_size(shape);
  domain->grain = domain->rank > 1 ? domain->dims[0] : DF_GRAIN_BYTES / (fusion->is_wide ? 8 : 4);
}

// The input of a reduction as [outer, length, inner]. False unless its axes are adjacent.
static bool find_axis(const df_node *node, df_axis *axis) {
  const df_spec *spec = df_spec_of(df_input(node, 0));
  const df_tensor *axes = df_constant_of(df_input(node, 1));
  if (!axes || axes->size == 0) return false;
  int first = spec->rank, last = 0;
  for (int i = 0; i < axes->size; i++) {
    int at = (int)(df_tensor_int(axes, i) + spec->rank) % spec->rank;
    first = df_least(first, at);
    last = df_most(last, at);
  }
  *axis = (df_axis){1, 1, 1};
  for (int i = 0; i < spec->rank; i++) {
    *(i < first ? &axis->outer : i <= last ? &axis->length : &axis->inner) *= spec->dims[i];
  }
  return last - first + 1 == axes->size;
}

// A block is a whole number of grains. It holds all the elements of some results; or, if the
// reduced axes are the first, some rows, which give partial results that follow it in the scratch
// memory.
int32_t df_fuse_reduction(df_fusion *fusion, df_node *node) {
  enum { BLOCK = 4096, LARGEST_BLOCK = 8 * BLOCK, LEAST_ROWS = 8 };
  const df_domain *domain = &fusion->domain;
  df_axis axis;
  if (!node->op->reduction || !find_axis(node, &axis)) return 0;
  int64_t unit = (int64_t)axis.inner * (axis.outer > 1 ? axis.length : LEAST_ROWS), block = unit;
  while (block <= LARGEST_BLOCK && block % domain->grain != 0) block += unit;
  if (block < BLOCK) block *= BLOCK / block;
  if (block > LARGEST_BLOCK || 2 * block > domain->size) return 0;
  fusion->consumer = node;
  fusion->axis = axis;
  fusion->block = (int32_t)block;
  return fusion->block + (axis.outer > 1 ? 0 : (domain->size / fusion->block + 1) * axis.inner);
}
