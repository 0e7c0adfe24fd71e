#include "kernels/philox.h"

enum { ROUNDS = 10 };

DF_INLINE u32x4 splat(uint64_t word) { return (u32x4)i32x4_splat((int32_t)word); }

// The 64-bit product of each lane and `factor`, in halves.
DF_INLINE void multiply(u32x4 x, uint32_t factor, u32x4 *low, u32x4 *high) {
  u32x4 front = (u32x4)u64x2_product_low(x, splat(factor));
  u32x4 back = (u32x4)u64x2_product_high(x, splat(factor));
  *low = DF_SHUFFLE(front, back, 0, 2, 4, 6);
  *high = DF_SHUFFLE(front, back, 1, 3, 5, 7);
}

void df_philox_blocks(df_philox stream, uint64_t first, uint32_t stride, u32x4 words[4]) {
  first += stream.start;
  stream.nonce += first < stream.start;
  u32x4 a = splat(first) + (u32x4){0, 1, 2, 3} * stride;
  // A mask is -1, so this carries where the lower words have wrapped.
  u32x4 b = splat(first >> 32) - (u32x4)(a < splat(first));
  u32x4 c = splat(stream.nonce) - (u32x4)(b < splat(first >> 32));
  u32x4 d = splat(stream.nonce >> 32) - (u32x4)(c < splat(stream.nonce));
  u32x4 low_key = splat(stream.key);
  u32x4 high_key = splat(stream.key >> 32);
#pragma GCC unroll 1
  for (int round = 0; round < ROUNDS; round++) {
    u32x4 low_a, high_a, low_c, high_c;
    multiply(a, 0xd2511f53, &low_a, &high_a);
    multiply(c, 0xcd9e8d57, &low_c, &high_c);
    a = high_c ^ b ^ low_key;
    b = low_c;
    c = high_a ^ d ^ high_key;
    d = low_a;
    low_key += 0x9e3779b9;
    high_key += 0xbb67ae85;
  }
  words[0] = a;
  words[1] = b;
  words[2] = c;
  words[3] = d;
}

df_philox df_philox_seed(int64_t first, int64_t second) {
  // The seeds are a counter under a fixed key, so that near seeds give unrelated streams.
  df_philox scrambler = {.key = 0x02461e293ec8f720, .nonce = (uint64_t)second};
  u32x4 words[4];
  df_philox_blocks(scrambler, (uint64_t)first, 0, words);
  return (df_philox){.key = words[0][0] | (uint64_t)words[1][0] << 32,
                     .nonce = words[2][0] | (uint64_t)words[3][0] << 32};
}
