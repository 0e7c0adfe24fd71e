#include "ops/array/indices.h"

#include "base/alloc.h"
#include "kernels/copy.h"

int32_t *df_locate(const df_tensor *indices, int count, const df_spec *shape, int first, int depth,
                   bool ignore_bad) {
  int32_t *rows = df_alloc((uint64_t)count * sizeof *rows);
  // The usual case has a loop of its own, up to the first index that is out of range.
  bool is_usual = rows && depth == 1 && indices->spec.dtype == DF_INT32;
  int i = is_usual ? df_copy_in_range(rows, indices->data, count, shape->dims[first]) : 0;
  for (; rows && i < count; i++) {
    int32_t row = 0;
    for (int axis = first; axis < first + depth && row >= 0; axis++) {
      int64_t index = df_index_at(indices, i * depth + axis - first);
      row = index >= 0 && index < shape->dims[axis] ? row * shape->dims[axis] + (int32_t)index : -1;
      if (row >= 0 || ignore_bad) continue;
      df_error_set(DF_INVALID_ARGUMENT, "index %lld is out of range for axis %d of %s",
                   (long long)index, axis, df_spec_text(shape));
      df_free(rows);
      return NULL;
    }
    rows[i] = row;
  }
  return rows;
}

const df_reducer *df_adder(df_dtype dtype) {
  static const df_reducer *const adders[] = {
      [DF_FLOAT32] = &df_sum_f32,   [DF_FLOAT64] = &df_sum_f64, [DF_INT32] = &df_sum_i32,
      [DF_INT64] = &df_sum_i64,     [DF_UINT8] = &df_sum_u8,    [DF_BOOL] = &df_max_u8,
      [DF_COMPLEX64] = &df_sum_c64,
  };
  return adders[dtype];
}

df_value df_rows_or_zeros(df_builder *b, df_value table, df_value ids) {
  return df_apply_with(b, "GatherNd", DF_SET(DF_INT("bad_indices_policy", DF_IGNORE_BAD_INDICES)),
                       table, df_apply(b, "ExpandDims", ids, df_int(b, -1)));
}

df_value df_iota_like(df_builder *b, df_value x) {
  return df_apply(b, "Range", df_int(b, 0), df_size(b, x), df_int(b, 1));
}
