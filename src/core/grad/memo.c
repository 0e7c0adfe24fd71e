#include "grad/memo.h"

enum { MAX_DEPTH = 200 };

typedef struct entry {
  df_memo_maker *make;
  df_string *key;
  void *made;
} entry;

typedef struct memo {
  df_object object;
  DF_VEC(entry) entries;
} memo;

// The makers at work, innermost first.
typedef struct job {
  const df_graph *function;
  df_memo_maker *make;
  int depth;
  const struct job *outer;
} job;
static _Thread_local const job *jobs;

static void clear_memo(void *object) {
  memo *m = object;
  for (int i = 0; i < m->entries.count; i++) {
    df_release(m->entries.items[i].key);
    df_release(m->entries.items[i].made);
  }
  df_vec_free(&m->entries);
}

static const df_class memo_class = {.name = "derivatives of a function", .clear = clear_memo};

bool df_memo_is_pending(const df_graph *function, df_memo_maker *make) {
  for (const job *j = jobs; j; j = j->outer) {
    if (j->function == function && j->make == make) return true;
  }
  return !function->finished;
}

static void *run_maker(df_graph *function, df_memo_maker *make, const df_marks *key) {
  job current = {function, make, jobs ? jobs->depth + 1 : 1, jobs};
  if (current.depth > MAX_DEPTH) {
    df_error_set(DF_RESOURCE_EXHAUSTED, "calls, branches and loops nest more than %d deep",
                 MAX_DEPTH);
    return NULL;
  }
  jobs = &current;
  void *made = make(function, key);
  jobs = current.outer;
  return made;
}

void *df_memoize(df_graph *function, df_memo_maker *make, const df_marks *key) {
  if (!function->derived) function->derived = (df_object *)df_object_new(memo, &memo_class);
  memo *m = (memo *)function->derived;
  entry wanted = {make, m ? df_string_new(key->items, key->count) : NULL, NULL};
  if (!wanted.key) return NULL;
  for (int i = 0; i < m->entries.count; i++) {
    const entry *e = &m->entries.items[i];
    if (e->make != make || !df_string_equal(e->key, wanted.key)) continue;
    df_release(wanted.key);
    return e->made;
  }
  wanted.made = run_maker(function, make, key);
  if (wanted.made && df_vec_push(&m->entries, wanted) == DF_OK) return wanted.made;
  df_release(wanted.made);
  df_release(wanted.key);
  return NULL;
}
