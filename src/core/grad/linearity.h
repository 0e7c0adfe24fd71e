// Whether a custom gradient is linear in its upstream gradient, as a true derivative is. One that
// clips, or iterates until it converges, is not. Forward mode cannot transpose such a gradient, and
// it cannot be applied to a sum in the place of its terms.
#ifndef DF_GRAD_LINEARITY_H
#define DF_GRAD_LINEARITY_H

#include "graph/graph.h"

// Fails with DF_UNIMPLEMENTED, at the line of the op that is to blame, unless each op that
// `function` applies to its declared parameters is linear in them.
df_status df_require_linear(df_graph *function);

#endif
