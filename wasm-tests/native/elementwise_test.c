// What holds of every elementwise op in the table. TensorFlow's cases check the values themselves.
#include "ops/elementwise/formula.h"

#include "check.h"

enum { SIZE = 23 };

// Element i is the same in every such tensor, whatever its size.
static df_tensor *new_operand(df_dtype dtype, int first, int size, int salt) {
  static const double floats[] = {0.3, -1.7, 1e20, 0, 2.5, INFINITY, -0.01, 88, NAN, 7e3, -1};
  df_spec spec = df_spec_vector(dtype, size);
  df_tensor *t = df_tensor_new(&spec);
  for (int i = 0; i < size; i++) {
    int pick = (first + i) * (salt + 1) + salt;
    if (dtype == DF_FLOAT32) {
      ((float *)t->data)[i] = (float)floats[pick % 11];
    } else if (dtype == DF_FLOAT64) {
      ((double *)t->data)[i] = floats[pick % 11];
    } else if (dtype == DF_COMPLEX64) {
      df_tensor_parts(t, i)[0] = (float)floats[pick % 11];
      df_tensor_parts(t, i)[1] = (float)floats[pick % 7];
    } else {
      df_tensor_set_int(t, i, dtype == DF_BOOL ? pick % 3 == 0 : pick * 37 % 200 + 1);
    }
  }
  return t;
}

static df_tensor *run_on_range(const df_variant *variant, int first, int size) {
  df_tensor *in[DF_MAX_OPERANDS];
  int count = 0;
  for (; count < DF_MAX_OPERANDS && variant->operands[count]; count++) {
    in[count] = new_operand(variant->operands[count], first, size, count);
  }
  df_tensor *out = new_operand(variant->result, 0, size, 0);
  df_variant_run(variant, count, in, out);
  for (int i = 0; i < count; i++) df_release(in[i]);
  return out;
}

static void check_positions(const df_op *op, const df_variant *variant) {
  df_tensor *whole = run_on_range(variant, 0, SIZE);
  for (int first = 0; first < SIZE; first++) {
    int size = 1 + first % 6 < SIZE - first ? 1 + first % 6 : SIZE - first;
    df_tensor *part = run_on_range(variant, first, size);
    for (int i = 0; i < size; i++) {
      double alone = df_tensor_number(part, i);
      double among = df_tensor_number(whole, first + i);
      CHECK_MSG(alone == among || (isnan(alone) && isnan(among)), "%s on %s: %g or %g", op->name,
                df_dtype_name(variant->operands[0]), alone, among);
    }
    df_release(part);
  }
  df_release(whole);
}

static const df_elementwise *formulas_of(const df_op *op) {
  df_attr attrs[DF_MAX_ATTRS];
  df_attrs_default(op->attrs, attrs);
  return df_elementwise_of(op, attrs);
}

TEST(a_result_does_not_depend_on_its_position) {
  for (int i = 0; i < df_op_count; i++) {
    if (!df_ops[i]->elementwise) continue;
    for (const df_variant *v = formulas_of(df_ops[i])->variants; v->loop; v++) {
      if (v->formula) check_positions(df_ops[i], v);
    }
  }
}

TEST(every_dtype_that_an_op_accepts_has_a_variant) {
  for (int i = 0; i < df_op_count; i++) {
    const df_op *op = df_ops[i];
    if (!op->elementwise) continue;
    int last = 0;
    while (op->inputs[last + 1].name) last++;
    df_dtypes covered = 0;
    for (const df_variant *v = formulas_of(op)->variants; v->loop; v++) {
      covered |= DF_ONLY(v->operands[last]);
    }
    CHECK_MSG(covered == op->inputs[last].dtypes, "%s", op->name);
  }
}

static df_formula *formula_of(const char *op, df_dtype input, df_dtype output) {
  return df_variant_for(formulas_of(df_op_find(op)), input, output)->formula;
}

TEST(formulas_chain_without_passing_through_memory) {
  df_lanes none = {0};
  df_lanes x = (df_lanes)(f32x4){1, 5, NAN, -2};
  df_lanes y = (df_lanes)f32x4_splat(3);
  df_lanes less = formula_of("Less", DF_FLOAT32, DF_BOOL)(x, y, none);
  df_lanes chosen = formula_of("SelectV2", DF_FLOAT32, DF_FLOAT32)(less, x, y);
  df_lanes bytes = formula_of("Cast", DF_FLOAT32, DF_UINT8)(chosen, none, none);
  df_lanes wrapped = formula_of("Sub", DF_UINT8, DF_UINT8)(bytes, i32x4_splat(2), none);
  CHECK(i32x4_all(wrapped == (i32x4){255, 1, 1, 254}));
}
