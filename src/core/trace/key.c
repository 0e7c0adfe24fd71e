#include "trace/key.h"

#include <string.h>

enum { DTYPE, HELD, RANK, DIMS };

int64_t df_token_children(const df_token *token) {
  switch (token->kind) {
    case DF_TOKEN_ARRAY: return token->payload[0];
    case DF_TOKEN_OBJECT:
    case DF_TOKEN_MAP: return 2 * (int64_t)token->payload[0];
    case DF_TOKEN_COMPOSITE: return 2;
    default: return 0;
  }
}

df_token *df_token_skip(const df_token *token) {
  for (int64_t left = 1; left > 0; left--) {
    left += df_token_children(token);
    token = df_token_next(token);
  }
  return (df_token *)token;
}

static bool same_from(const df_token *a, const df_token *b, int first) {
  if (a->kind != b->kind || a->length != b->length) return false;
  for (int i = first; i < a->length; i++) {
    if (a->payload[i] != b->payload[i]) return false;
  }
  return true;
}

bool df_token_equal(const df_token *a, const df_token *b) { return same_from(a, b, 0); }

df_spec df_token_spec(const df_token *token) {
  const int32_t *words = token->payload + (token->kind == DF_TOKEN_VARIABLE ? DF_VARIABLE_SPEC : 0);
  df_spec spec = {
      .dtype = (df_dtype)words[DTYPE], .held = (df_dtype)words[HELD], .rank = words[RANK]};
  for (int i = 0; i < spec.rank; i++) spec.dims[i] = words[DIMS + i];
  return spec;
}

// Whether the tokens differ at most in what df_key_hash leaves out.
static bool are_alike(const df_token *a, const df_token *b) {
  if (a->kind != DF_TOKEN_TENSOR) return same_from(a, b, a->kind == DF_TOKEN_VARIABLE ? 1 : 0);
  return b->kind == DF_TOKEN_TENSOR && a->payload[DTYPE] == b->payload[DTYPE] &&
         a->payload[HELD] == b->payload[HELD];
}

bool df_token_fits(const df_token *specific, const df_token *general) {
  if (!are_alike(specific, general)) return false;
  if (general->kind == DF_TOKEN_VARIABLE) {
    int32_t serial = general->payload[DF_VARIABLE_SERIAL];
    return serial == 0 || serial == specific->payload[DF_VARIABLE_SERIAL];
  }
  if (general->kind != DF_TOKEN_TENSOR || df_token_equal(specific, general)) return true;
  df_spec narrow = df_token_spec(specific);
  df_spec wide = df_token_spec(general);
  return df_spec_fits(&narrow, &wide);
}

static bool all_tokens(df_key a, df_key b, bool (*holds)(const df_token *, const df_token *)) {
  const df_token *x = a.begin;
  const df_token *y = b.begin;
  for (; x < a.end && y < b.end; x = df_token_next(x), y = df_token_next(y)) {
    if (!holds(x, y)) return false;
  }
  return x == a.end && y == b.end;
}

bool df_key_fits(df_key specific, df_key general) {
  return all_tokens(specific, general, df_token_fits);
}

uint64_t df_key_hash(df_key key) {
  const uint64_t prime = 0x100000001b3U;
  uint64_t hash = 0;
  for (const df_token *token = key.begin; token < key.end; token = df_token_next(token)) {
    int from = token->kind == DF_TOKEN_VARIABLE ? DF_VARIABLE_ALIAS : 0;
    int to = token->kind == DF_TOKEN_TENSOR ? RANK : token->length;
    hash = (hash ^ (uint32_t)token->kind) * prime + 1;
    for (int i = from; i < to; i++) hash = (hash ^ (uint32_t)token->payload[i]) * prime;
  }
  return hash;
}

void df_key_relax(df_key key, df_key other) {
  if (!all_tokens(key, other, are_alike)) return;
  const df_token *y = other.begin;
  for (df_token *x = key.begin; x < key.end; x = df_token_next(x), y = df_token_next(y)) {
    if (x->kind != DF_TOKEN_TENSOR) continue;
    df_spec own = df_token_spec(x);
    df_spec theirs = df_token_spec(y);
    df_spec joined = df_spec_join(&own, &theirs);
    // A token keeps its length: with an unknown rank, its sizes are not read.
    x->payload[RANK] = joined.rank;
    if (joined.rank > 0) memcpy(x->payload + DIMS, joined.dims, (size_t)joined.rank * 4);
  }
}
