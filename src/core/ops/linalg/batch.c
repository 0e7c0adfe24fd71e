#include "ops/linalg/batch.h"

#include <math.h>

df_status df_in_matrices(const df_infer *c, df_spec *batch, int32_t *size) {
  const df_spec *a = df_in(c, 0);
  DF_TRY(df_require_rank(c, 0, 2, DF_MAX_RANK));
  *batch = df_batch_of(a);
  if (!size) return DF_OK;
  *size = df_spec_dim(a, -1);
  if (df_dim_refine(size, df_spec_dim(a, -2))) return DF_OK;
  return df_invalid("needs square matrices, got %s", df_spec_text(a));
}

df_status df_out_vectors(df_infer *c, df_spec batch, int32_t size) {
  if (batch.rank != DF_UNKNOWN) DF_TRY(df_spec_append(&batch, size));
  return df_out(c, &batch);
}

df_status df_out_matrices(df_infer *c, df_spec batch, int32_t rows, int32_t columns) {
  if (batch.rank != DF_UNKNOWN) DF_TRY(df_spec_append(&batch, rows));
  return df_out_vectors(c, batch, columns);
}

df_status df_out_unused(df_infer *c) {
  return df_out_vectors(c, df_spec_scalar(df_in(c, 0)->dtype), 0);
}

// DF_UNKNOWN is less than any size.
int32_t df_lesser_size(const df_infer *c) {
  int32_t rows = df_spec_dim(df_in(c, 0), -2), columns = df_spec_dim(df_in(c, 0), -1);
  return rows < columns ? rows : columns;
}

df_status df_infer_square(df_infer *c) {
  df_spec batch;
  int32_t size;
  DF_TRY(df_in_matrices(c, &batch, &size));
  return df_out_matrices(c, batch, size, size);
}

df_status df_infer_solution(df_infer *c, int traits) {
  const df_spec *a = df_in(c, 0), *b = df_in(c, 1);
  df_spec batch;
  DF_TRY(df_require_rank(c, 0, 2, DF_MAX_RANK));
  int32_t rows = df_spec_dim(a, -2);
  DF_TRY(df_in_matrices(c, &batch, traits & DF_SQUARE_SYSTEM ? &rows : NULL));
  DF_TRY(df_require_rank(c, 1, 2, DF_MAX_RANK));
  if (!df_dim_refine(&rows, df_spec_dim(b, -2))) {
    return df_invalid("the right-hand side %s must have as many rows as %s", df_spec_text(b),
                      df_spec_text(a));
  }
  df_spec other = df_batch_of(b);
  if (traits & DF_BROADCAST_SYSTEM) {
    DF_TRY(df_broadcast_batches(c, &batch));
  } else if (!df_spec_refine(&batch, &other)) {
    return df_invalid("batch sizes differ, %s and %s", df_spec_text(a), df_spec_text(b));
  }
  int32_t unknowns = traits & DF_SQUARE_SYSTEM ? rows : df_spec_dim(a, -1);
  return df_out_matrices(c, batch, unknowns, df_spec_dim(b, -1));
}

// Only an op with two matrix inputs broadcasts, and then its output is a matrix too.
static void *input_of(const df_item *item, int input) {
  const df_kernel *k = item->k;
  return df_matrix_for(k->in[input], &(k->input_count > 1 ? k->out : k->in)[0]->spec, item->index);
}

static df_matrix read_into(const df_item *item, int input, df_matrix to) {
  if (item->k->in[input]->spec.dtype == DF_FLOAT32) {
    df_matrix_from_floats(to, input_of(item, input));
  } else {
    df_matrix_copy(to, df_row_major(input_of(item, input), to.rows, to.columns));
  }
  return to;
}

df_matrix df_read_columns(df_item *item, int input) {
  const df_spec *spec = &item->k->in[input]->spec;
  return read_into(item, input, df_take(&item->work, df_spec_dim(spec, -2), df_spec_dim(spec, -1)));
}

df_matrix df_read_rows(df_item *item, int input) {
  const df_spec *spec = &item->k->in[input]->spec;
  df_matrix transposed = df_take(&item->work, df_spec_dim(spec, -1), df_spec_dim(spec, -2));
  return read_into(item, input, df_transposed(transposed));
}

df_matrix df_take_output(df_item *item, int output) {
  const df_spec *spec = &item->k->out[output]->spec;
  if (spec->rank < 2) return df_take(&item->work, 0, 0);
  return df_take(&item->work, df_spec_dim(spec, -2), df_spec_dim(spec, -1));
}

void df_write(const df_item *item, int output, df_matrix from) {
  const df_tensor *to = item->k->out[output];
  int offset = item->index * from.rows * from.columns;
  if (to->spec.dtype == DF_FLOAT32) {
    df_matrix_to_floats((float *)to->data + offset, from);
  } else if (to->spec.dtype == DF_FLOAT64) {
    df_matrix_copy(df_row_major((double *)to->data + offset, from.rows, from.columns), from);
  }
}

bool df_is_usable(const df_item *item, df_matrix a) {
  return !item->work.failed && df_matrix_largest(a) < INFINITY;
}

// For float32 it lies between the precision of the work and that of the input, far from both. A
// float64 pivot below it has fewer than two digits left.
double df_pivot_tolerance(const df_item *item) {
  return item->k->in[0]->spec.dtype == DF_FLOAT32 ? 0x1p-40 : 0x1p-47;
}

static df_status refuse(const df_item *item, df_verdict verdict) {
  static const char *const faults[] = {
      [DF_SINGULAR] = "is singular; linalg.lstsq and linalg.pinv take such a matrix",
      [DF_INDEFINITE] = "is not positive definite; if it should be, add a little to its diagonal",
      [DF_UNCONVERGED] = "has not converged",
  };
  const df_tensor *a = item->k->in[0];
  if (a->spec.rank == 2) return df_invalid("%s %s", df_spec_text(&a->spec), faults[verdict]);
  df_error_set(DF_INVALID_ARGUMENT, "] of %s %s", df_spec_text(&a->spec), faults[verdict]);
  int size = df_spec_dim(&a->spec, -2) * df_spec_dim(&a->spec, -1);
  int at =
      (int)(((char *)input_of(item, 0) - (char *)a->data) / df_dtype_size(a->spec.dtype)) / size;
  for (int axis = a->spec.rank - 3; axis >= 0; at /= a->spec.dims[axis--]) {
    df_error_prepend("%s%d", axis > 0 ? "," : "matrix [", at % a->spec.dims[axis]);
  }
  return DF_INVALID_ARGUMENT;
}

df_status df_for_each_item(df_kernel *k, int inner_axes, df_item_kernel *kernel) {
  int32_t largest = 0;
  bool is_empty = true;
  for (int i = 0; i < k->output_count; i++) is_empty &= k->out[i]->size == 0;
  if (is_empty) return DF_OK;
  for (int i = 0; i < k->input_count && k->in[i]->spec.rank >= 2; i++) {
    for (int axis = -2; axis < 0; axis++) {
      int32_t size = df_spec_dim(&k->in[i]->spec, axis);
      if (size > largest) largest = size;
    }
  }
  df_spec batch = k->out[0]->spec;
  batch.rank -= inner_axes;

  df_item item = {k, 0, (int)df_spec_size(&batch), df_workspace_open(largest)};
  df_status status = DF_OK;
  for (; item.index < item.count && status == DF_OK; item.index++) {
    df_workspace_rewind(&item.work);
    df_verdict verdict = kernel(&item);
    if (item.work.failed) {
      status = DF_RESOURCE_EXHAUSTED;
    } else if (verdict == DF_NOT_FINITE) {
      for (int i = 0; i < k->output_count; i++) {
        df_write(&item, i, (df_matrix){&(double){NAN}, k->out[i]->size / item.count, 1, 0, 0});
      }
    } else if (verdict != DF_SOLVED) {
      status = refuse(&item, verdict);
    }
  }
  df_workspace_close(&item.work);
  return status;
}
