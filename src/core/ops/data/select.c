// Datasets that choose among the elements of another, and in what order.
#include "base/text.h"

#include "kernels/random.h"
#include "ops/data/common.h"
#include "value/random_state.h"

static df_status take_next(df_iterator *it, df_tensors *element) {
  if (it->count == df_dataset_int(it, 1)) return df_end_of_data();
  df_status status = df_iterator_pull(it, 0, element);
  if (status != DF_SUSPENDED) it->count++;
  return status;
}

DF_STAGE(take, .next = take_next)

const df_op df_op_take_dataset = {
    .name = "_TakeDataset",
    .label = "take",
    .inputs = DF_ARGS(DF_INPUT_DATASET, DF_COUNT("count")),
    DF_DATASET_OP(take),
};

static df_status skip_next(df_iterator *it, df_tensors *element) {
  while (it->count != df_dataset_int(it, 1)) {
    df_status status = df_iterator_pull(it, 0, element);
    if (status != DF_SUSPENDED) it->count++;
    DF_TRY(status);
    df_tensors_clear(element);
  }
  return df_iterator_pull(it, 0, element);
}

DF_STAGE(skip, .next = skip_next)

const df_op df_op_skip_dataset = {
    .name = "_SkipDataset",
    .label = "skip",
    .inputs = DF_ARGS(DF_INPUT_DATASET, DF_COUNT("count")),
    DF_DATASET_OP(skip),
};

// `phase` tells whether the present pass has given anything. One that has not is the last, or an
// endless repetition of nothing would never return.
static df_status repeat_next(df_iterator *it, df_tensors *element) {
  for (; it->count != df_dataset_int(it, 1); it->count++) {
    df_status status = df_iterator_pull(it, 0, element);
    if (status != DF_OUT_OF_RANGE) {
      it->phase |= status != DF_SUSPENDED;
      return status;
    }
    if (!it->phase) break;
    df_release(it->inputs[0]);
    it->inputs[0] = NULL;
    it->phase = false;
  }
  return df_end_of_data();
}

DF_STAGE(repeat, .next = repeat_next)

const df_op df_op_repeat_dataset = {
    .name = "_RepeatDataset",
    .label = "repeat",
    .inputs = DF_ARGS(DF_INPUT_DATASET, DF_COUNT("count")),
    DF_DATASET_OP(repeat),
};

// The element waits in `held` while the predicate runs.
static df_status apply_predicate(df_iterator *it, df_tensors *verdict) {
  df_tensors *candidate = &it->held.tensors;
  if (!it->job) {
    df_tensors_clear(candidate);
    DF_TRY(df_iterator_pull(it, 0, candidate));
    DF_TRY(df_tensors_share(verdict, candidate->items, candidate->count));
    it->job = (df_job *)df_dataset_call(it, 0, verdict, DF_HERE);
  }
  DF_TRY(it->job ? df_finish_job(it, verdict) : df_error_code());
  const df_spec *spec = verdict->count == 1 ? &verdict->items[0]->spec : NULL;
  if (spec && spec->dtype == DF_BOOL && spec->rank == 0) return DF_OK;
  return df_invalid("the predicate of filter must give a bool scalar");
}

static df_status filter_next(df_iterator *it, df_tensors *element) {
  for (bool passes = false; !passes; df_tensors_clear(element)) {
    DF_TRY(apply_predicate(it, element));
    passes = df_tensor_int(element->items[0], 0);
  }
  return df_tensors_move(element, &it->held.tensors);
}

DF_STAGE(filter, .next = filter_next)

const df_op df_op_filter_dataset = {
    .name = "_FilterDataset",
    .label = "filter",
    .inputs = DF_ARGS(DF_INPUT_DATASET, DF_CAPTURES),
    .attrs = DF_ATTRS(DF_ATTR_REQUIRED("predicate", DF_ATTR_FUNCTION)),
    DF_DATASET_OP(filter),
};

typedef struct shuffler {
  df_object object;
  df_philox_reader random;
} shuffler;

static const df_class shuffler_class = {.name = "shuffler"};

// The seed is a pair, which gives each pass the same order, or a random state to draw pairs from.
static df_status start_shuffling(df_iterator *it) {
  int64_t seed[2];
  DF_TRY(df_draw_seed(it->dataset->in[2], seed));
  shuffler *s = it->state = df_object_new(shuffler, &shuffler_class);
  if (!s) return df_error_code();
  s->random.stream = df_philox_seed(seed[0], seed[1]);
  return DF_OK;
}

static df_status shuffle_next(df_iterator *it, df_tensors *element) {
  df_queue *buffer = &it->queue;
  int64_t size = df_dataset_int(it, 1);
  if (size < 1) return df_invalid("the buffer of shuffle must hold at least one element");
  if (!it->state) DF_TRY(start_shuffling(it));
  while (buffer->count < size && !it->phase) {
    df_element *next = df_element_for(buffer);
    df_status status = next ? df_iterator_pull(it, 0, &next->outcome.tensors) : df_error_code();
    if (status == DF_OK) {
      df_queue_push(buffer, next);
      continue;
    }
    df_release(next);
    if (status != DF_OUT_OF_RANGE) return status;
    it->phase = true;
  }
  if (buffer->count == 0) return df_end_of_data();
  uint64_t index = df_random_below(&((shuffler *)it->state)->random, (uint64_t)buffer->count);
  void **slot = df_queue_at(buffer, (int)index);
  df_element *chosen = *slot;
  *slot = df_queue_pop(buffer);
  return df_element_take(chosen, element);
}

DF_STAGE(shuffle, .next = shuffle_next)

const df_op df_op_shuffle_dataset = {
    .name = "_ShuffleDataset",
    .label = "shuffle",
    .inputs = DF_ARGS(DF_INPUT_DATASET, DF_COUNT("buffer_size"),
                      DF_ARG("seed_generator", "T", DF_ONLY(DF_RESOURCE) | DF_ONLY(DF_INT64))),
    DF_DATASET_OP(shuffle),
};

static df_status seed_generator_kernel(df_kernel *k) {
  int64_t seed[2];
  DF_TRY(df_draw_seed(k->in[0], seed));
  return df_kernel_give(k, 0, df_random_state_new(seed));
}

const df_op df_op_seed_generator = {
    .name = "_SeedGenerator",
    .label = "shuffle",
    .kind = DF_OP_DATASET,
    .inputs = DF_ARGS(DF_ARG_FIXED("seed", DF_INT64)),
    .outputs = DF_ARGS(DF_ARG_FIXED("handle", DF_RESOURCE)),
    .effects = DF_WRITES,
    .storage = DF_OUTPUTS_OWN,
    .infer = df_infer_resource,
    .kernel = seed_generator_kernel,
};

// The bytes of the elements that have been seen, by their hash. The queue owns them.
typedef struct seen_set {
  df_object object;
  df_map by_hash;
} seen_set;

static void clear_sightings(void *object) { df_map_free(&((seen_set *)object)->by_hash); }

static const df_class sightings_class = {.name = "set", .clear = clear_sightings};

// Bytes that two elements of one dataset share only if they are the same.
static df_string *serialize(const df_tensors *element) {
  df_text text = {0};
  for (int i = 0; i < element->count; i++) {
    const df_tensor *t = element->items[i];
    df_text_write(&text, (const char *)&t->spec.rank, sizeof(int32_t));
    df_text_write(&text, (const char *)t->spec.dims, sizeof(int32_t) * (size_t)t->spec.rank);
    if (t->spec.dtype != DF_STRING) df_text_write(&text, t->data, df_tensor_bytes(t));
    for (int32_t j = 0; t->spec.dtype == DF_STRING && j < t->size; j++) {
      const df_string *s = ((df_string **)t->data)[j];
      int32_t length = df_string_length(s);
      df_text_write(&text, (const char *)&length, sizeof length);
      df_text_write(&text, df_string_bytes(s), (size_t)length);
    }
  }
  return df_text_finish(&text);
}

static df_status sight(df_iterator *it, const df_tensors *element, bool *is_new) {
  df_map *seen = &((seen_set *)it->state)->by_hash;
  DF_TRY(df_queue_reserve(&it->queue));
  df_string *bytes = serialize(element);
  if (!bytes) return df_error_code();
  uint64_t key = df_hash(bytes->bytes, (size_t)bytes->length);
  const df_string *other;
  while ((other = df_map_get(seen, key)) && !df_string_equal(other, bytes)) key++;
  *is_new = !other;
  df_status status = other ? DF_OK : df_map_put(seen, key, bytes);
  if (!other && status == DF_OK) df_queue_push(&it->queue, df_retain(bytes));
  df_release(bytes);
  return status;
}

static df_status unique_next(df_iterator *it, df_tensors *element) {
  if (!it->state) it->state = df_object_new(seen_set, &sightings_class);
  if (!it->state) return df_error_code();
  for (bool is_new = false; !is_new;) {
    df_tensors_clear(element);
    DF_TRY(df_iterator_pull(it, 0, element));
    DF_TRY(sight(it, element, &is_new));
  }
  return DF_OK;
}

DF_STAGE(unique, .next = unique_next)

const df_op df_op_unique_dataset = {
    .name = "_UniqueDataset",
    .label = "unique",
    .inputs = DF_ARGS(DF_INPUT_DATASET),
    DF_DATASET_OP(unique),
};
