#include "compile/plan/domain.h"

#include "compile/plan/channels.h"
#include "kernels/loops.h"
#include "passes/fusible.h"

static bool is_wide(df_value value) { return df_dtype_size(df_spec_of(value)->dtype) == 8; }

static void find_width(df_fusion *fusion) {
  for (int i = 0; i < fusion->inputs.count; i++) {
    fusion->is_wide |= is_wide(fusion->inputs.items[i].value);
  }
  for (int i = 0; i < fusion->members.count; i++) {
    const df_node *node = fusion->members.items[i];
    fusion->is_wide |= is_wide(df_result(node, 0));
    for (int j = df_fusible_operands(node); j-- > 0;) fusion->is_wide |= is_wide(df_input(node, j));
  }
}

// Whether each operand treats an axis of the members as it does the outermost axis of the domain so
// far. `bit` is that axis among their spans.
static bool can_merge(const df_fused_operands *operands, uint32_t bit, int rank) {
  for (int i = 0; i < operands->count; i++) {
    const df_fused_operand *operand = &operands->items[i];
    if (((operand->spans & bit) != 0) != (operand->axes >> (rank - 1) & 1)) return false;
  }
  return true;
}

static void add_axis(df_fused_operands *operands, uint32_t bit, int rank) {
  for (int i = 0; i < operands->count; i++) {
    if (operands->items[i].spans & bit) operands->items[i].axes |= 1U << rank;
  }
}

static const df_spec *larger(const df_spec *a, const df_spec *b) {
  return df_spec_size(b) > df_spec_size(a) ? b : a;
}

static const df_spec *largest_shape(const df_nodes *members) {
  const df_spec *largest = df_member_shape(members->items[0]);
  for (int i = 0; i < members->count; i++) {
    const df_node *member = members->items[i];
    largest = larger(largest, larger(df_member_shape(member), df_spec_of(df_result(member, 0))));
  }
  return largest;
}

// An output has each axis, but perhaps for the channels, so it never keeps two others apart.
void df_find_domain(df_fusion *fusion) {
  const df_spec *shape = largest_shape(&fusion->members);
  df_domain *domain = &fusion->domain;
  uint32_t bit = df_axes_among(shape, shape) + 1;
  for (int axis = shape->rank; axis-- > 0;) {
    if (shape->dims[axis] == 1) continue;
    bit >>= 1;
    if (domain->rank <= fusion->is_mixed || !can_merge(&fusion->inputs, bit, domain->rank)) {
      add_axis(&fusion->inputs, bit, domain->rank);
      add_axis(&fusion->outputs, bit, domain->rank);
      domain->dims[domain->rank++] = 1;
    }
    domain->dims[domain->rank - 1] *= shape->dims[axis];
  }
  find_width(fusion);
  domain->size = (int32_t)df_spec_size(shape);
  domain->channels = domain->rank > 1 && domain->dims[0] <= DF_MOST_CHANNELS ? domain->dims[0] : 1;
  int row_axis = domain->channels > 1, in_line = DF_GRAIN_BYTES / (fusion->is_wide ? 8 : 4);
  domain->grain =
      domain->channels * (domain->rank > row_axis + 1 ? domain->dims[row_axis] : in_line);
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
  enum { BLOCK = 4096, CACHED_BLOCK = 8 * BLOCK, LEAST_ROWS = 8 };
  df_axis axis;
  if (!node->op->reduction || !find_axis(node, &axis)) return 0;
  int32_t size = axis.outer * axis.length * axis.inner;
  int32_t grain = fusion->domain.grain / (fusion->domain.size / size);
  // A block that the cache cannot hold still saves memory, if there are enough to share out.
  int32_t largest = df_most(df_least(CACHED_BLOCK, size / 2), size / 16);
  int64_t unit = (int64_t)axis.inner * (axis.outer > 1 ? axis.length : LEAST_ROWS), block = unit;
  while (block <= largest && block % grain != 0) block += unit;
  if (block < BLOCK) block *= BLOCK / block;
  if (block > largest) return 0;
  fusion->consumer = node;
  fusion->axis = axis;
  fusion->block = (int32_t)block;
  return fusion->block + (axis.outer > 1 ? 0 : (size / fusion->block + 1) * axis.inner);
}
