// A cache of what differentiation has worked out about a function: its derivatives and its activity
// summaries. The function owns the cache, and drops it when it is edited or freed.
#ifndef DF_GRAD_MEMO_H
#define DF_GRAD_MEMO_H

#include "graph/graph.h"

// A byte for each input or output of a function.
typedef DF_VEC(uint8_t) df_marks;

// Makes the object for a function and a key; NULL on failure.
typedef void *df_memo_maker(df_graph *function, const df_marks *key);

// What `make` gives, borrowed from the function. It is called once for each key. Makers may call
// this in turn, to a depth that the C stack can bear.
void *df_memoize(df_graph *function, df_memo_maker *make, const df_marks *key);

// Whether `function` is still being traced, or `make` is running on it. Either means that the
// caller has reached a recursive call.
bool df_memo_is_pending(const df_graph *function, df_memo_maker *make);

#endif
