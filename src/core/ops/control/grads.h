// The gradients of the ops that run functions or callbacks. Those of calls, branches and loops edit
// the node in place, so that it also gives the intermediate values that its gradient needs.
#ifndef DF_OPS_CONTROL_GRADS_H
#define DF_OPS_CONTROL_GRADS_H

#include "grad/backprop.h"

df_joint_grad df_call_grad, df_branch_grad, df_loop_grad, df_host_grad, df_custom_grad;

// Refuses a custom gradient whose results vary with something beside its arguments, since the
// derivative by that would be lost.
df_status df_check_closure(const df_activity *activity, const df_node *node);

#endif
