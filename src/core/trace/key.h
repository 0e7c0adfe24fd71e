// Signature keys. JavaScript writes the arguments of a call as a run of 32-bit words: one value
// after another, each a token followed by its children. A token is its kind, the number of words in
// its payload, and the payload.
#ifndef DF_TRACE_KEY_H
#define DF_TRACE_KEY_H

#include "value/spec.h"

// With the payload of each. Text is one UTF-16 unit to a word.
#define DF_TOKEN_KINDS(X)                                                                     \
  X(TENSOR)    /* dtype, held dtype, rank, sizes */                                           \
  X(VARIABLE)  /* serial; which earlier variable it is, from 1, or 0; then as for a tensor */ \
  X(NUMBER)    /* the two halves of a float64 */                                              \
  X(STRING)    /* text */                                                                     \
  X(LITERAL)   /* the source text of any other primitive */                                   \
  X(ABSENT)    /* nothing: undefined, the commonest of those */                               \
  X(IDENTITY)  /* a number for the object, and the name of its class */                       \
  X(ARRAY)     /* n; n children follow */                                                     \
  X(OBJECT)    /* n; n pairs of children follow, a key and a value */                         \
  X(MAP)       /* the same */                                                                 \
  X(COMPOSITE) /* a number for the class, and its name; its meta and its children follow */

#define DF_TOKEN_KIND(name) DF_TOKEN_##name,
typedef enum df_token_kind { DF_TOKEN_KINDS(DF_TOKEN_KIND) } df_token_kind;
#undef DF_TOKEN_KIND

typedef struct df_token {
  int32_t kind;
  int32_t length;
  int32_t payload[];
} df_token;

enum { DF_VARIABLE_SERIAL, DF_VARIABLE_ALIAS, DF_VARIABLE_SPEC };

// Borrows its words.
typedef struct df_key {
  df_token *begin;
  const df_token *end;
} df_key;

static inline df_token *df_token_next(const df_token *token) {
  return (df_token *)(token->payload + token->length);
}

static inline size_t df_key_bytes(df_key key) {
  return (size_t)((const char *)key.end - (const char *)key.begin);
}

int64_t df_token_children(const df_token *token);
// The token after `token` and all its descendants.
df_token *df_token_skip(const df_token *token);
bool df_token_equal(const df_token *a, const df_token *b);

static inline bool df_token_has_spec(const df_token *token) {
  return token->kind == DF_TOKEN_TENSOR || token->kind == DF_TOKEN_VARIABLE;
}
df_spec df_token_spec(const df_token *token);

// Whether a trace made for `general` serves `specific`, children aside. A variable of serial zero
// stands for any.
bool df_token_fits(const df_token *specific, const df_token *general);
bool df_key_fits(df_key specific, df_key general);

// The same for all keys that differ only in the shapes of tensors and the serials of variables.
uint64_t df_key_hash(df_key key);

// If the keys differ only in that way, widens the tensors of `key` until those of `other` fit too.
void df_key_relax(df_key key, df_key other);

#endif
