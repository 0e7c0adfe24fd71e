// Recursive functions. One is called while it is still being built, using the specs that it
// declares for its results, and so before its captures and effects are known. Closing it then
// completes those calls.
//
// Functions that call each other form a group. The references within a group are not counted, and
// its members are freed together when the last reference from outside goes. So the nodes of a
// member must not be removed, and nothing else that a member owns (its plan, say) may retain a
// member.
#ifndef DF_GRAPH_RECURSION_H
#define DF_GRAPH_RECURSION_H

#include "graph/graph.h"

// Lets nodes call `function` before it is finished, once all its parameters are declared. Those
// calls have outputs of `specs`, which is checked at run time. Afterwards the function must be
// closed, or else given up with df_group_recursion.
void df_declare_results(df_graph *function, df_specs *specs);

// If `function` reaches no unfinished function, completes the calls that were made early, groups it
// and sets `closed`. Call it for each function that was finished while a callee was not.
df_status df_close_recursion(df_graph *function, bool *closed);

// Groups `function` with those that it calls and that call it. If there is no memory for that, they
// will never be freed.
df_status df_group_recursion(df_graph *function);

// For the classes of members, when the count of one falls to zero: frees the group if none has a
// reference left. False if `group` is NULL, when the object is on its own.
bool df_group_abandon(struct df_group *group);

#endif
