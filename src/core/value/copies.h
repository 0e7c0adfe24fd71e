// The core's copies of large tensors that JavaScript holds, kept so that they need not be copied
// again. JavaScript can always do without one, so any thread drops any of them at any time: the
// least recently used when there are too many, and all of them rather than fail an allocation.
#ifndef DF_VALUE_COPIES_H
#define DF_VALUE_COPIES_H

#include "value/tensor.h"

enum { DF_MOST_COPIES = 192 };

// Names one copy, and never another. It is a whole number above zero, and its remainder by
// DF_MOST_COPIES is the place that the copy has.
typedef double df_ticket;

// Each kind has a budget of its own. They give way in this order.
typedef enum df_copy_kind {
  DF_COPY_SPENT,    // of a result that has been used or copied out, and so is most likely dead
  DF_COPY_PENDING,  // of a result that has been neither; finding it makes it spent
  DF_COPY_INPUT,    // of a tensor that is copied in again and again
  DF_COPY_KINDS,
} df_copy_kind;

// Keeps the elements of `t`, of a plain dtype. Gives 0 if another than the caller holds them.
df_ticket df_copy_keep(df_tensor *t, df_copy_kind kind);
// The tensor, which may have another shape than was kept; NULL, and no error, if it was dropped.
df_tensor *df_copy_find(df_ticket ticket);
void df_copy_drop(df_ticket ticket);

// The bytes that dropping them all would free.
size_t df_copies_bytes(void);

#endif
