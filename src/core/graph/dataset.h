// Datasets and their iterators. A dataset never changes: it is one application of a dataset op,
// kept with its inputs, among which are the datasets before it. An iterator is one pass over it.
//
// An element is a list of tensors. Nothing here waits: a function that cannot go on gives
// DF_SUSPENDED, keeping what it has, and is called again later. DF_OUT_OF_RANGE is the end. Any
// other error takes the place of one element, and those after it can still be had.
//
// A dataset owns its attributes and inputs, and an iterator its dataset and the iterators of those
// inputs. Arguments are borrowed unless a comment says that they are emptied.
#ifndef DF_GRAPH_DATASET_H
#define DF_GRAPH_DATASET_H

#include "base/queue.h"
#include "graph/kernel.h"
#include "graph/task.h"

typedef struct df_iterator df_iterator;

// What one kind of dataset does.
typedef struct df_stage {
  // Appends the next element to `element`, which is empty. Unless it succeeds, that is discarded.
  df_status (*next)(df_iterator *it, df_tensors *element);
  // Ends its own work, before the iterators of its inputs are closed. May be NULL.
  df_status (*close)(df_iterator *it);
} df_stage;

typedef struct df_dataset {
  df_object object;
  const df_stage *stage;
  const df_op *op;
  df_attr attrs[DF_MAX_ATTRS];
  int depth;
  int input_count;
  df_tensor *in[];
} df_dataset;

// A stage uses what it needs of these fields, which start zeroed and are all owned.
struct df_iterator {
  df_object object;
  df_dataset *dataset;
  bool ended;  // it gives no more elements
  int phase;
  int64_t count;
  df_outcome held;
  df_queue queue;
  df_queue tasks;  // these two are cancelled when they are let go
  df_job *job;
  void *state;
  df_iterator *inputs[];  // for the inputs that are datasets, once they are opened
};

// The kernel of a dataset op, given its stage.
df_status df_dataset_make(df_kernel *k, const df_stage *stage);
// The shape rule of a dataset op: its functions get their captures from the last inputs, in order.
df_status df_dataset_infer(df_infer *c);

// Input `index`, an integer scalar.
static inline int64_t df_dataset_int(const df_iterator *it, int index) {
  return df_tensor_int(it->dataset->in[index], 0);
}

// Starts the function that is attribute `index` on `arguments` and its captures. It empties
// `arguments`, also on failure.
df_task *df_dataset_call(const df_iterator *it, int index, df_tensors *arguments, int device);

df_iterator *df_iterator_new(const df_tensor *handle);
df_status df_iterator_next(df_iterator *it, df_tensors *element);
// The next element of input `index`.
df_status df_iterator_pull(df_iterator *it, int index, df_tensors *element);
// Ends the pass, and finalizes its sources. After an error, call it again for the rest.
df_status df_iterator_close(df_iterator *it);
// Records that there are no more elements.
df_status df_end_of_data(void);

// An element or its error, as an object for a queue.
typedef struct df_element {
  df_object object;
  df_outcome outcome;
} df_element;

// A new element, for which there is then room in `queue`.
df_element *df_element_for(df_queue *queue);
// Gives the outcome of an element, and releases it.
df_status df_element_take(df_element *element, df_tensors *to);

#endif
