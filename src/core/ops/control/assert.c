// The op that stops a run when a condition does not hold.
#include "graph/kernel.h"
#include "value/summary.h"

static df_status assert_infer(df_infer *c) { return df_require_rank(c, 0, 0, 0); }

// The message is the data in order: a scalar string as it is, and anything else as a value.
static df_status assert_kernel(df_kernel *k) {
  if (df_tensor_int(k->in[0], 0)) return DF_OK;
  int64_t limit = k->attrs[0].i < 0 ? INT64_MAX : k->attrs[0].i;
  df_text message = {0};
  for (int i = 1; i < k->input_count; i++) {
    const df_tensor *t = k->in[i];
    if (i > 1) df_text_print(&message, " ");
    if (t->spec.dtype == DF_STRING && t->spec.rank == 0) {
      df_text_print(&message, "%s", df_string_bytes(*(df_string **)t->data));
    } else {
      df_text_tensor(&message, t, limit);
    }
  }
  if (!message.failed) df_error_set(DF_INVALID_ARGUMENT, "%s", df_text_chars(&message));
  df_text_free(&message);
  return df_error_code();
}

const df_op df_op_assert = {
    .name = "Assert",
    .label = "assert",
    .inputs = DF_ARGS(DF_ARG_FIXED("condition", DF_BOOL), DF_ARG_MIXED("data", "T", DF_TENSORS)),
    .attrs = DF_ATTRS(DF_ATTR("summarize", DF_ATTR_INT, 3)),
    .effects = DF_WRITES,
    .infer = assert_infer,
    .kernel = assert_kernel,
};
