// Datasets that have no dataset before them.
#include "ops/data/common.h"

const df_arg df_dataset_outputs[] = {DF_ARG_FIXED("handle", DF_VARIANT), {0}};

static df_status range_next(df_iterator *it, df_tensors *element) {
  int64_t start = df_dataset_int(it, 0), stop = df_dataset_int(it, 1), step = df_dataset_int(it, 2);
  if (step == 0) return df_invalid("the step of a range must not be 0");
  int64_t value;
  bool past = __builtin_mul_overflow(it->count, step, &value) ||
              __builtin_add_overflow(start, value, &value);
  if (past || (step > 0 ? value >= stop : value <= stop)) return df_end_of_data();
  df_spec scalar = df_spec_scalar(it->dataset->in[0]->spec.dtype);
  DF_TRY(df_tensors_take(element, df_tensor_new(&scalar)));
  df_tensor_set_int(element->items[0], 0, value);
  it->count++;
  return DF_OK;
}

DF_STAGE(range, .next = range_next)

const df_op df_op_range_dataset = {
    .name = "_RangeDataset",
    .label = "Dataset.range",
    .inputs = DF_ARGS(DF_ARG("start", "T", DF_INDICES), DF_ARG("stop", "T", DF_INDICES),
                      DF_ARG("step", "T", DF_INDICES)),
    DF_DATASET_OP(range),
};

static df_status tensors_next(df_iterator *it, df_tensors *element) {
  if (it->count++ > 0) return df_end_of_data();
  return df_tensors_share(element, it->dataset->in, it->dataset->input_count);
}

DF_STAGE(tensors, .next = tensors_next)

const df_op df_op_tensor_dataset = {
    .name = "_TensorDataset",
    .label = "Dataset.fromTensors",
    .inputs = DF_ARGS(DF_ARG_MIXED("components", "Toutput_types", DF_TENSORS)),
    DF_DATASET_OP(tensors),
};

static df_status slices_infer(df_infer *c) {
  if (c->input_count == 0) return df_invalid("there must be a tensor to slice");
  int32_t length = DF_UNKNOWN;
  for (int i = 0; i < c->input_count; i++) {
    const df_spec *spec = df_in(c, i);
    if (spec->rank == 0) return df_invalid("%s has no axis to slice", df_spec_text(spec));
    if (!df_dim_refine(&length, df_spec_dim(spec, 0))) {
      return df_invalid("the tensors differ in length, %d and %d", length, spec->dims[0]);
    }
  }
  return df_dataset_infer(c);
}

static df_status slices_next(df_iterator *it, df_tensors *element) {
  const df_dataset *dataset = it->dataset;
  int32_t length = dataset->in[0]->spec.dims[0];
  if (it->count == length) return df_end_of_data();
  int32_t row = (int32_t)it->count++;
  for (int i = 0; i < dataset->input_count; i++) {
    const df_tensor *whole = dataset->in[i];
    df_spec spec = df_spec_of_rank(whole->spec.dtype, whole->spec.rank - 1);
    for (int axis = 0; axis < spec.rank; axis++) spec.dims[axis] = whole->spec.dims[axis + 1];
    DF_TRY(df_tensors_take(element, df_tensor_view(whole, &spec, whole->size / length * row)));
  }
  return DF_OK;
}

DF_STAGE(slices, .next = slices_next)

const df_op df_op_tensor_slice_dataset = {
    .name = "_TensorSliceDataset",
    .label = "Dataset.fromTensorSlices",
    .kind = DF_OP_DATASET,
    .inputs = DF_ARGS(DF_ARG_MIXED("components", "Toutput_types", DF_TENSORS)),
    .outputs = df_dataset_outputs,
    .storage = DF_OUTPUTS_OWN,
    .infer = slices_infer,
    .kernel = slices_kernel,
};

// The functions of a generator, and the phases in which each is the next to run. `held` has the
// state that the first gave.
enum { INIT, NEXT, FINALIZE, FINALIZED };

// Runs the function of the present phase.
static df_status run_phase(df_iterator *it, df_tensors *results) {
  if (!it->job) {
    df_tensors state = {0};
    if (df_tensors_share(&state, it->held.tensors.items, it->held.tensors.count) == DF_OK) {
      it->job = (df_job *)df_dataset_call(it, it->phase, &state, DF_HERE);
    }
    df_tensors_free(&state);
  }
  return it->job ? df_finish_job(it, results) : df_error_code();
}

static df_status initialize(df_iterator *it) {
  df_status status = run_phase(it, &it->held.tensors);
  if (status != DF_SUSPENDED) it->phase = status == DF_OK ? NEXT : FINALIZED;
  return status;
}

static df_status generator_close(df_iterator *it) {
  if (it->phase == INIT && it->job) DF_TRY(initialize(it));
  if (it->phase == NEXT) {
    df_job_cancel(it->job);
    if (it->job && df_job_status(it->job) == DF_SUSPENDED) return DF_SUSPENDED;
    df_release(it->job);
    it->job = NULL;
    it->phase = FINALIZE;
  }
  if (it->phase != FINALIZE) return DF_OK;
  df_tensors unused = {0};
  df_status status = run_phase(it, &unused);
  df_tensors_free(&unused);
  if (status != DF_SUSPENDED) it->phase = FINALIZED;
  return status;
}

// After an error the generator is finalized, and only then is the error passed on.
static df_status generator_next(df_iterator *it, df_tensors *element) {
  if (it->phase == INIT) DF_TRY(initialize(it));
  if (it->phase == FINALIZED) return df_end_of_data();
  if (it->phase == NEXT) {
    df_status status = run_phase(it, element);
    if (status == DF_OK || status == DF_SUSPENDED || status == DF_OUT_OF_RANGE) return status;
    df_outcome_note(&it->held, status);
  }
  if (generator_close(it) == DF_SUSPENDED) return DF_SUSPENDED;
  return df_outcome_take(&it->held, element);
}

DF_STAGE(generator, .next = generator_next, .close = generator_close)

const df_op df_op_generator_dataset = {
    .name = "_GeneratorDataset",
    .label = "Dataset.fromFunctions",
    .inputs = DF_ARGS(DF_CAPTURES),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("init_func", DF_ATTR_FUNCTION),
                      DF_ATTR_REQUIRED("next_func", DF_ATTR_FUNCTION),
                      DF_ATTR_REQUIRED("finalize_func", DF_ATTR_FUNCTION)),
    DF_DATASET_OP(generator),
};
