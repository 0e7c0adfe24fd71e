// Combining the tensors of replicas. Each waits for all, and then works out the result for itself.
#include "ops/distribute/replicas.h"
#include "ops/named.h"

// Replaces `*result` by `op` of it and `other`.
static df_status apply_to(const df_op *op, df_tensor **result, df_tensor *other) {
  if (!other) return df_error_code();
  df_tensor *inputs[] = {*result, df_retain(other)};
  df_tensors outputs = {0};
  df_status status = df_evaluate(op, NULL, 2, inputs, &outputs);
  *result = status == DF_OK ? df_retain(outputs.items[0]) : NULL;
  df_tensors_free(&outputs);
  df_release(inputs[0]);
  df_release(inputs[1]);
  return status;
}

df_status df_combine(int64_t how, df_tensor *const *parts, int count, df_tensor **result) {
  static const df_op *const merge[] = {&df_op_add_v2, &df_op_add_v2, &df_op_minimum, &df_op_maximum,
                                       &df_op_mul};
  const df_spec *spec = &parts[0]->spec;
  *result = df_retain(parts[0]);
  for (int i = 1; i < count; i++) {
    if (!df_spec_equal(spec, &parts[i]->spec)) {
      return df_invalid("one replica has %s and another %s", df_spec_text(spec),
                        df_spec_text(&parts[i]->spec));
    }
    DF_TRY(apply_to(merge[how], result, parts[i]));
  }
  if (how != DF_REPLICA_MEAN) return DF_OK;
  df_tensor *divisor = df_tensor_scalar(spec->dtype, count);
  df_status status = apply_to(&df_op_real_div, result, divisor);
  df_release(divisor);
  return status;
}

static df_status wait_for_round(const df_team *t, int32_t round, int count) {
  for (int i = 0; i < t->count; i++) {
    const df_seat *other = &t->seats[i];
    bool has_ended = df_atomic_load(&other->has_ended);
    bool has_come = df_atomic_load(&other->rounds) >= round;
    if (!has_come && !has_ended) return DF_SUSPENDED;
    if (!has_come || other->offers[round % 2].count != count) {
      return df_fail(DF_FAILED_PRECONDITION, "replica %d did not make this call; all must", i);
    }
  }
  df_observe_growth();
  return DF_OK;
}

static df_status all_reduce_infer(df_infer *c) {
  for (int i = 0; i < c->input_count; i++) DF_TRY(df_out(c, df_in(c, i)));
  return DF_OK;
}

// Outside a replica there is nobody to combine with.
static df_status all_reduce_kernel(df_kernel *k) {
  const df_member *self = df_replica;
  if (!self) {
    DF_TRY(df_kernel_send(k, k->in, k->input_count));
    return df_kernel_receive(k);
  }
  df_team *t = self->team;
  df_seat *own = &t->seats[self->rank];
  if (!k->phase) {
    df_tensors *offer = &own->offers[(own->rounds + 1) % 2];
    df_tensors_clear(offer);
    DF_TRY(df_tensors_share(offer, k->in, k->input_count));
    k->phase = df_atomic_add(&own->rounds, 1);
    df_notify_all();
  }
  DF_TRY(wait_for_round(t, k->phase, k->input_count));
  for (int i = 0; i < k->input_count; i++) {
    df_tensor *parts[DF_MAX_THREADS] = {k->in[i]};
    for (int r = 0; r < t->count; r++) parts[r] = t->seats[r].offers[k->phase % 2].items[i];
    DF_TRY(df_combine(k->attrs[0].i, parts, t->count, &k->out[i]));
  }
  return DF_OK;
}

const df_op df_op_all_reduce = {
    .name = "_AllReduce",
    .label = "allReduce",
    .kind = DF_OP_DISTRIBUTE,
    .inputs = DF_ARGS(DF_ARG_MIXED("input", "T", DF_SIGNED | DF_COMPLEX)),
    .outputs = DF_ARGS(DF_ARG_MIXED("data", "T", DF_SIGNED | DF_COMPLEX)),
    .attrs = DF_ATTRS(DF_ATTR_ONE_OF("reduction", "sum|mean|min|max|prod")),
    .effects = DF_WRITES,
    .storage = DF_OUTPUTS_AWAITED,
    .infer = all_reduce_infer,
    .kernel = all_reduce_kernel,
};
