// What is known of the items of lists. A function that was traced for unknown sizes has lists that
// name no shape, so without this, no loop that reads one would be specialised.
#ifndef DF_PASSES_LISTS_H
#define DF_PASSES_LISTS_H

#include "passes/rewriter.h"

// The one node that has put all the items in a list of the copy; NULL if there is none.
const df_node *df_list_writer(const df_rewriter *r, df_value list);

// Whether a loop's body can only take items from variable `index`.
bool df_only_reads_list(const df_graph *body, int index);

// Copies a node that reads a list, for the shape or the value that all its items have. False, with
// nothing appended, if that is not known.
bool df_specialise_read(df_rewriter *r, const df_node *node, const df_value *inputs,
                        df_values *outputs);

#endif
