#include "graph/infer.h"

#include <string.h>

df_status df_out(df_infer *c, const df_spec *spec) {
  if (c->outputs->count == DF_MAX_OUTPUTS) {
    return df_fail(DF_RESOURCE_EXHAUSTED, "an op has at most %d outputs", DF_MAX_OUTPUTS);
  }
  DF_TRY(df_spec_check_size(spec));
  return df_vec_push(c->outputs, *spec);
}

static const char *input_name(const df_infer *c, int input) {
  return df_arg_at(c->op->inputs, c->input_count, input)->name;
}

const df_tensor *df_in_tensor(df_infer *c, int input) {
  const df_tensor *known = c->tensors ? c->tensors[input] : df_constant_of(c->values[input]);
  if (!known) c->guessed = true;
  return known;
}

df_status df_in_ints(df_infer *c, int input, df_ints *ints) {
  int64_t count = df_spec_size(df_in(c, input));
  if (count > (int64_t)(sizeof ints->items / sizeof *ints->items)) {
    return df_invalid("%s is %s, too long for a tensor of at most %d dimensions",
                      input_name(c, input), df_spec_text(df_in(c, input)), DF_MAX_RANK);
  }
  const df_tensor *whole = df_in_tensor(c, input);
  const df_tensor *known = whole ? whole : df_output_of(c->values[input])->constant;
  ints->count = known ? known->size : (int)count;
  ints->complete = whole || count == 0;
  for (int i = 0; i < ints->count; i++) {
    int64_t item = known ? df_tensor_int(known, i) : DF_UNKNOWN_ELEMENT;
    if (!whole && item == DF_UNKNOWN_ELEMENT) {
      ints->items[i] = DF_UNKNOWN_INT;
    } else {
      ints->items[i] = item == DF_UNKNOWN_INT ? item + 1 : item;
    }
  }
  return DF_OK;
}

df_status df_in_int(df_infer *c, int input, int64_t *value) {
  df_ints ints;
  DF_TRY(df_require_rank(c, input, 0, 0));
  DF_TRY(df_in_ints(c, input, &ints));
  *value = ints.count == 1 ? ints.items[0] : DF_UNKNOWN_INT;
  return DF_OK;
}

df_status df_in_shape(df_infer *c, int input, df_dtype dtype, df_spec *spec) {
  df_ints sizes;
  DF_TRY(df_require_rank(c, input, 1, 1));
  DF_TRY(df_in_ints(c, input, &sizes));
  *spec = df_spec_of_rank(dtype, sizes.count == DF_UNKNOWN ? DF_UNKNOWN : 0);
  for (int i = 0; i < sizes.count; i++) {
    if (sizes.items[i] == -1) return df_invalid("a size cannot be negative, got -1");
    DF_TRY(df_spec_append(spec, sizes.items[i] == DF_UNKNOWN_INT ? DF_UNKNOWN : sizes.items[i]));
  }
  return DF_OK;
}

df_status df_require_rank(const df_infer *c, int input, int least, int most) {
  const df_spec *spec = df_in(c, input);
  if (spec->rank == DF_UNKNOWN || (spec->rank >= least && spec->rank <= most)) return DF_OK;
  const char *bound = least == most ? "" : spec->rank < least ? "at least " : "at most ";
  return df_invalid("%s must have rank %s%d, got %s", input_name(c, input), bound,
                    spec->rank < least ? least : most, df_spec_text(spec));
}

df_status df_infer_constant(df_infer *c, const df_ints *ints) {
  if (c->tensors || ints->count == DF_UNKNOWN) return DF_OK;
  c->constant = df_tensor_new(&c->outputs->items[0]);
  if (!c->constant) return df_error_code();
  for (int i = 0; i < ints->count; i++) {
    int64_t item = ints->items[i];
    df_tensor_set_int(c->constant, i, item == DF_UNKNOWN_INT ? DF_UNKNOWN_ELEMENT : item);
  }
  return DF_OK;
}

df_status df_infer_same_as_input(df_infer *c) { return df_out(c, df_in(c, 0)); }

static df_status refuse_dtype(const df_arg *arg, const df_spec *spec) {
  df_error_set(DF_INVALID_ARGUMENT, "%s must be ", arg->name);
  df_dtypes left = arg->dtypes;
  for (df_dtype dtype = DF_FLOAT32; dtype < DF_DTYPE_COUNT; dtype++) {
    if (!df_dtype_in(dtype, left)) continue;
    left &= ~DF_ONLY(dtype);
    df_error_append("%s%s", df_dtype_name(dtype), left && !(left & (left - 1)) ? " or " : ", ");
  }
  df_error_append("got %s", df_spec_text(spec));
  if (df_dtype_in(spec->dtype, DF_PLAIN) && (arg->dtypes & DF_PLAIN)) {
    df_error_append(spec->dtype == DF_COMPLEX64 ? "; take its real, imag or abs" : "; cast it");
  }
  return DF_INVALID_ARGUMENT;
}

static df_status check_inputs(const df_infer *c) {
  if (!df_args_allow(c->op->inputs, c->input_count)) {
    return df_invalid("cannot take %d inputs", c->input_count);
  }
  // The first input under each type attribute sets the dtype for the rest.
  struct {
    const char *type;
    const df_spec *spec;
  } firsts[DF_MAX_ATTRS];
  int first_count = 0;
  for (int i = 0; i < c->input_count; i++) {
    const df_arg *arg = df_arg_at(c->op->inputs, c->input_count, i);
    const df_spec *spec = df_in(c, i);
    if (!df_dtype_in(spec->dtype, arg->dtypes)) return refuse_dtype(arg, spec);
    if (!arg->type || arg->mixed) continue;
    int at = 0;
    while (at < first_count && strcmp(firsts[at].type, arg->type) != 0) at++;
    if (at == first_count) {
      firsts[at].type = arg->type;
      firsts[first_count++].spec = spec;
    } else if (firsts[at].spec->dtype != spec->dtype) {
      return df_invalid("dtypes differ, %s and %s; cast one of them", df_spec_text(firsts[at].spec),
                        df_spec_text(spec));
    }
  }
  return DF_OK;
}

df_status df_infer_run(df_infer *c) {
  c->outputs->count = 0;
  DF_TRY(df_attrs_check(c->op->attrs, c->attrs));
  DF_TRY(check_inputs(c));
  DF_TRY(c->op->infer(c));
  for (int i = 0; i < c->outputs->count; i++) {
    const df_arg *arg = df_arg_at(c->op->outputs, c->outputs->count, i);
    const df_spec *spec = &c->outputs->items[i];
    if (!arg) return df_invalid("cannot give %d outputs", c->outputs->count);
    if (!df_dtype_in(spec->dtype, arg->dtypes)) return refuse_dtype(arg, spec);
  }
  return DF_OK;
}
