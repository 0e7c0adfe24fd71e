// The trace stack: the graphs that are being built, innermost last. An op goes to the builder on
// top, which captures whatever it uses from those below. A barrier hides all that is below it, so
// that code inside a trace can run eagerly. The stack owns its builders, which retain their graphs.
#ifndef DF_TRACE_STACK_H
#define DF_TRACE_STACK_H

#include "graph/builder.h"

// Each level also takes a dozen frames of JavaScript's stack.
enum { DF_MAX_TRACE_DEPTH = 400 };

// Pushes a builder for `graph`, or a barrier if it is NULL. Effects keep program order if
// `ordered`.
df_status df_trace_push(df_graph *graph, bool ordered);
void df_trace_pop(void);

// The builder on top, borrowed, with its status reset; NULL, with an error, if there is none.
df_builder *df_trace_builder(void);

// The level, counted from the bottom, of the innermost open trace that `function` has captured a
// value from; -1 if there is none. The function can be called only until that trace ends.
int df_trace_captured_level(const df_graph *function);

// Adds the chain of traces to the recorded error.
void df_trace_locate_error(void);

#endif
