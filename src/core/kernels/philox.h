// Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): a keyed bijection from a 128-bit counter to
// a block of four random words. Any block can be had without those before it.
#ifndef DF_KERNELS_PHILOX_H
#define DF_KERNELS_PHILOX_H

#include "kernels/simd.h"

// A stream of blocks: the key, and the two halves of the counter of block 0.
typedef struct df_philox {
  uint64_t key;
  uint64_t start, nonce;
} df_philox;

// The stream that TensorFlow's stateless ops derive from a pair of seeds.
df_philox df_philox_seed(int64_t first, int64_t second);

// Computes four blocks side by side: lane i of `words[j]` is word j of block `first + i * stride`.
void df_philox_blocks(df_philox stream, uint64_t first, uint32_t stride, u32x4 words[4]);

// Gives the words of a stream in order. Set `stream` and `block`, and leave the rest zero.
typedef struct df_philox_reader {
  df_philox stream;
  uint64_t block;
  uint32_t taken;
  u32x4 words[4];
} df_philox_reader;

static inline uint32_t df_philox_read(df_philox_reader *reader) {
  uint32_t at = reader->taken++ % 16;
  if (at == 0) {
    df_philox_blocks(reader->stream, reader->block, 1, reader->words);
    reader->block += 4;
  }
  return reader->words[at % 4][at / 4];
}

#endif
