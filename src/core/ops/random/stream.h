// How a random op names its stream. Most take a `seed`, a pair of integers, and a program draws
// anew by taking the second from a counter. The keyed forms take Philox's own key and counter, as
// the state of a tf.random.Generator holds them; in TensorFlow those are uint64, and here int64
// with the same bits. Nothing here owns a pointer.
#ifndef DF_OPS_RANDOM_STREAM_H
#define DF_OPS_RANDOM_STREAM_H

#include "graph/kernel.h"
#include "kernels/philox.h"

#define DF_SEED_ARG DF_ARG("seed", "Tseed", DF_INDICES)
#define DF_KEY_ARGS \
  DF_ARG_FIXED("key", DF_INT64), DF_ARG_FIXED("counter", DF_INT64), DF_ARG_FIXED("alg", DF_INT32)

// Checks the seed, or the three inputs of a key, at `input`.
df_status df_require_stream(df_infer *c, int input);
df_philox df_stream_at(const df_kernel *k, int input);

// The index of the first parameter, for an op whose inputs start with a shape and a stream.
int df_first_parameter(const df_op *op);

#endif
