// Lifting a value out of the traces that it was made in, to give a variable its initial value. The
// value is borrowed, and the function is a new reference; NULL on failure.
#ifndef DF_TRACE_LIFT_H
#define DF_TRACE_LIFT_H

#include "graph/graph.h"

// A function of no parameters that computes `value`, from copies of the nodes that feed it. Fails
// if one of those is an argument. The graph of `value`, and those that it captures from, are open.
df_graph *df_lift(df_value value);

#endif
