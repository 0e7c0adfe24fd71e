// Distributing the elements of one pass round-robin among shards, which may be on different
// threads. The elements that one shard skips are buffered for the others.
#include "ops/data/common.h"

typedef struct hand {
  bool joined, left;
  df_queue elements;
} hand;

// One pass. The lock of its pipeline covers the rest.
typedef struct deal {
  df_object object;
  df_pipeline *pipeline;
  int turn, count;
  hand hands[];
} deal;

static void clear_deal(void *object) {
  deal *d = object;
  df_release(d->pipeline);
  for (int i = 0; i < d->count; i++) df_queue_free(&d->hands[i].elements);
}

static const df_class deal_class = {.name = "deal", .clear = clear_deal};

// What the shards share: the newest pass. A shard that restarts begins a new one.
typedef struct dealer {
  df_object object;
  df_mutex lock;
  deal *newest;
} dealer;

static void clear_dealer(void *object) { df_release(((dealer *)object)->newest); }

static const df_class dealer_class = {.name = "dealer", .clear = clear_dealer};

static df_status dealer_kernel(df_kernel *k) {
  return df_kernel_give(k, 0, df_handle_taking(DF_RESOURCE, df_object_new(dealer, &dealer_class)));
}

const df_op df_op_multi_device_iterator = {
    .name = "_MultiDeviceIterator",
    .label = "distribute",
    .kind = DF_OP_DATASET,
    .outputs = DF_ARGS(DF_ARG_FIXED("handle", DF_RESOURCE)),
    .effects = DF_WRITES,
    .storage = DF_OUTPUTS_OWN,
    .infer = df_infer_resource,
    .kernel = dealer_kernel,
};

enum { DATASET, DEALER, SHARDS, INDEX };

static deal *deal_anew(dealer *from, const df_tensor *dataset, int count) {
  size_t bytes = sizeof(deal) + (size_t)count * sizeof(hand);
  deal *d = df_object_alloc(&deal_class, bytes, bytes);
  if (d) d->pipeline = df_pipeline_new(dataset, false);
  if (!d || !d->pipeline) {
    df_release(d);
    return NULL;
  }
  d->count = count;
  deal *old = from->newest;
  for (int i = 0; old && i < old->count; i++) {
    if (!old->hands[i].joined) df_atomic_store(&old->hands[i].left, true);
  }
  if (old) old->pipeline->closes_itself = true;
  df_release(old);
  return from->newest = d;
}

static df_status join(df_iterator *it) {
  int64_t count = df_dataset_int(it, SHARDS), index = df_dataset_int(it, INDEX);
  if (index < 0 || index >= count || count > DF_MAX_THREADS) return df_invalid("no such shard");
  dealer *from = df_tensor_object(it->dataset->in[DEALER], &dealer_class);
  if (!from) return df_error_code();
  df_lock(&from->lock);
  deal *d = from->newest;
  bool is_open = d && d->count == count && !d->hands[index].joined;
  if (!is_open) d = deal_anew(from, it->dataset->in[DATASET], (int)count);
  if (d) d->hands[index].joined = true;
  it->state = df_retain(d);
  df_unlock(&from->lock);
  return d ? DF_OK : df_error_code();
}

static df_status deal_one(deal *d) {
  hand *to = &d->hands[d->turn];
  df_element *next = df_element_for(&to->elements);
  if (!next) return df_error_code();
  df_status status = df_iterator_next(d->pipeline->iterator, &next->outcome.tensors);
  if (status != DF_SUSPENDED && status != DF_OUT_OF_RANGE) {
    df_outcome_note(&next->outcome, status);
    if (!df_atomic_load(&to->left)) df_queue_push(&to->elements, df_retain(next));
    d->turn = (d->turn + 1) % d->count;
    status = DF_OK;
    df_notify_all();
  }
  df_release(next);
  return status;
}

static df_status shard_next(df_iterator *it, df_tensors *element) {
  df_status status = it->state ? DF_OK : join(it);
  deal *d = it->state;
  if (!d) return status;
  df_queue *own = &d->hands[df_dataset_int(it, INDEX)].elements;
  DF_TRY(df_pipeline_enter(d->pipeline));
  while (own->count == 0 && status == DF_OK) status = deal_one(d);
  if (status == DF_OK) status = df_element_take(df_queue_pop(own), element);
  df_unlock(&d->pipeline->lock);
  return status;
}

// The last shard to close closes the pass.
static df_status shard_close(df_iterator *it) {
  deal *d = it->state;
  if (!d) return DF_OK;
  hand *own = &d->hands[df_dataset_int(it, INDEX)];
  DF_TRY(df_pipeline_enter(d->pipeline));
  own->left = true;
  df_queue_free(&own->elements);
  bool is_last = true;
  for (int i = 0; i < d->count; i++) is_last = is_last && df_atomic_load(&d->hands[i].left);
  df_unlock(&d->pipeline->lock);
  return is_last ? df_pipeline_close(d->pipeline) : DF_OK;
}

DF_STAGE(shard, .next = shard_next, .close = shard_close)

const df_op df_op_shard_dataset = {
    .name = "_ShardDataset",
    .label = "distribute",
    .inputs = DF_ARGS(DF_INPUT_DATASET, DF_ARG_FIXED("multi_device_iterator", DF_RESOURCE),
                      DF_COUNT("num_shards"), DF_COUNT("index")),
    DF_DATASET_OP(shard),
};
