// Ops that hash strings into buckets, and rows of any dtype into fingerprints.
#include <string.h>

#include "base/alloc.h"
#include "kernels/fingerprint.h"
#include "kernels/hashes.h"
#include "ops/text/common.h"

enum { BUCKETS, KEY };

static df_status bucket_infer(df_infer *c) {
  if (c->attrs[BUCKETS].i < 1) {
    return df_invalid("needs at least 1 bucket, got %lld", (long long)c->attrs[BUCKETS].i);
  }
  return df_out_same_shape(c, DF_INT64);
}

typedef uint64_t string_hash(const df_attr *attrs, const char *bytes, size_t length);

static df_status fill_buckets(df_kernel *k, string_hash *hash) {
  uint64_t *buckets = k->out[0]->data;
  for (int32_t i = 0; i < k->out[0]->size; i++) {
    df_span s = df_span_of(df_strings(k->in[0])[i]);
    buckets[i] = hash(k->attrs, s.start, df_span_length(s)) % (uint64_t)k->attrs[BUCKETS].i;
  }
  return DF_OK;
}

#define BUCKET_OP(input_)                                                        \
  .kind = DF_OP_ELEMENTWISE, .inputs = DF_ARGS(DF_ARG_FIXED(input_, DF_STRING)), \
  .outputs = DF_ARGS(DF_ARG_FIXED("output", DF_INT64))
#define BUCKETS_ATTR DF_ATTR("num_buckets", DF_ATTR_INT, 0)

static uint64_t fast_hash(const df_attr *attrs, const char *bytes, size_t length) {
  (void)attrs;
  return df_fingerprint64(bytes, length);
}

static df_status fast_kernel(df_kernel *k) { return fill_buckets(k, fast_hash); }

const df_op df_op_string_to_hash_bucket_fast = {
    .name = "StringToHashBucketFast",
    .label = "strings.toHashBucket",
    BUCKET_OP("input"),
    .attrs = DF_ATTRS(BUCKETS_ATTR),
    .infer = bucket_infer,
    .kernel = fast_kernel,
};

static uint64_t legacy_hash(const df_attr *attrs, const char *bytes, size_t length) {
  (void)attrs;
  const uint64_t tensorflow_seed = 0xdecafcaffe;
  return df_murmur64(tensorflow_seed, bytes, length);
}

static df_status legacy_kernel(df_kernel *k) { return fill_buckets(k, legacy_hash); }

const df_op df_op_string_to_hash_bucket = {
    .name = "StringToHashBucket",
    BUCKET_OP("string_tensor"),
    .attrs = DF_ATTRS(BUCKETS_ATTR),
    .infer = bucket_infer,
    .kernel = legacy_kernel,
};

static df_status strong_infer(df_infer *c) {
  const df_tensor *key = c->attrs[KEY].tensor;
  return key && key->size == 2 ? bucket_infer(c) : df_invalid("the key must be two integers");
}

static uint64_t strong_hash(const df_attr *attrs, const char *bytes, size_t length) {
  const df_tensor *key = attrs[KEY].tensor;
  uint64_t words[2] = {(uint64_t)df_tensor_int(key, 0), (uint64_t)df_tensor_int(key, 1)};
  return df_siphash(words, bytes, length);
}

static df_status strong_kernel(df_kernel *k) { return fill_buckets(k, strong_hash); }

const df_op df_op_string_to_hash_bucket_strong = {
    .name = "StringToHashBucketStrong",
    BUCKET_OP("input"),
    .attrs = DF_ATTRS(BUCKETS_ATTR, DF_ATTR("key", DF_ATTR_INTS, 0)),
    .infer = strong_infer,
    .kernel = strong_kernel,
};

static df_status fingerprint_infer(df_infer *c) {
  DF_TRY(df_require_rank(c, 0, 1, DF_MAX_RANK));
  DF_TRY(df_require_rank(c, 1, 0, 0));
  int32_t rows = df_spec_dim(df_in(c, 0), 0);
  return df_out(c, &(df_spec){.dtype = DF_UINT8, .rank = 2, .dims = {rows, sizeof(uint64_t)}});
}

static void fingerprint_rows(uint64_t *to, int32_t rows, const char *bytes, size_t length) {
  for (int32_t i = 0; i < rows; i++)
    to[i] = df_fingerprint64(bytes + i * (length / rows), length / rows);
}

// A row of several strings gets the fingerprint of their fingerprints.
static df_status fingerprint_strings(uint64_t *to, int32_t rows, const df_tensor *data) {
  uint64_t *each = data->size == rows ? to : df_new(uint64_t, data->size);
  if (!each) return df_error_code();
  for (int32_t i = 0; i < data->size; i++) {
    df_span s = df_span_of(df_strings(data)[i]);
    each[i] = df_fingerprint64(s.start, df_span_length(s));
  }
  if (each == to) return DF_OK;
  fingerprint_rows(to, rows, (const char *)each, data->size * sizeof *each);
  df_free(each);
  return DF_OK;
}

static df_status fingerprint_kernel(df_kernel *k) {
  static const char known[] = "farmhash64";
  df_span method = df_span_of(df_strings(k->in[1])[0]);
  if (df_span_length(method) != strlen(known) || memcmp(method.start, known, strlen(known)) != 0) {
    return df_invalid("the method must be %s", known);
  }
  const df_tensor *data = k->in[0];
  int32_t rows = data->spec.dims[0];
  if (data->spec.dtype == DF_STRING) return fingerprint_strings(k->out[0]->data, rows, data);
  fingerprint_rows(k->out[0]->data, rows, data->data, df_tensor_bytes(data));
  return DF_OK;
}

const df_op df_op_fingerprint = {
    .name = "Fingerprint",
    .inputs = DF_ARGS(DF_ARG("data", "T", DF_TENSORS), DF_ARG_FIXED("method", DF_STRING)),
    .outputs = DF_ARGS(DF_ARG_FIXED("fingerprint", DF_UINT8)),
    .infer = fingerprint_infer,
    .kernel = fingerprint_kernel,
};
