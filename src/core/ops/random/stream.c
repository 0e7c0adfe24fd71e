#include "ops/random/stream.h"

// TensorFlow's numbers for the algorithms. On a CPU it selects Philox.
enum { PHILOX = 1, AUTO_SELECT = 3 };

// A seed may be of either integer dtype, and a key may not.
static bool is_keyed(const df_op *op, int input) { return !op->inputs[input].type; }

static df_status require_integers(const df_infer *c, int input, int count) {
  df_spec wanted = df_spec_vector(df_in(c, input)->dtype, count);
  if (df_spec_refine(&wanted, df_in(c, input))) return DF_OK;
  return df_invalid("%s must hold %s, got %s", c->op->inputs[input].name,
                    count == 1 ? "one integer" : "two integers", df_spec_text(df_in(c, input)));
}

df_status df_require_stream(df_infer *c, int input) {
  if (!is_keyed(c->op, input)) return require_integers(c, input, 2);
  int64_t algorithm;
  DF_TRY(df_in_int(c, input + 2, &algorithm));
  if (algorithm != DF_UNKNOWN_INT && algorithm != PHILOX && algorithm != AUTO_SELECT) {
    return df_invalid("the algorithm must be Philox, got number %lld", (long long)algorithm);
  }
  DF_TRY(require_integers(c, input, 1));
  return require_integers(c, input + 1, 2);
}

df_philox df_stream_at(const df_kernel *k, int input) {
  const df_tensor *first = k->in[input];
  if (!is_keyed(k->op, input)) {
    return df_philox_seed(df_tensor_int(first, 0), df_tensor_int(first, 1));
  }
  const uint64_t *key = first->data, *counter = k->in[input + 1]->data;
  return (df_philox){.key = key[0], .start = counter[0], .nonce = counter[1]};
}

int df_first_parameter(const df_op *op) { return is_keyed(op, 1) ? 4 : 2; }
