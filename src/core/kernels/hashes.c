#include "kernels/hashes.h"

// Up to 8 of the `left` bytes at `at`, as a little-endian word.
static uint64_t word_at(const char *at, size_t left) {
  uint64_t word = 0;
  for (size_t i = left < 8 ? left : 8; i-- > 0;) word = word << 8 | (uint8_t)at[i];
  return word;
}

static uint64_t fold_down(uint64_t x) { return x ^ x >> 47; }

uint64_t df_murmur64(uint64_t seed, const char *bytes, size_t length) {
  const uint64_t factor = 0xc6a4a7935bd1e995;
  uint64_t hash = seed ^ length * factor;
  for (size_t at = 0; at < length; at += 8) {
    uint64_t word = word_at(bytes + at, length - at);
    if (length - at >= 8) word = fold_down(word * factor) * factor;
    hash = (hash ^ word) * factor;
  }
  return fold_down(fold_down(hash) * factor);
}

static uint64_t rotate(uint64_t x, int bits) { return x << bits | x >> (64 - bits); }

static void sip_rounds(uint64_t v[4], int count) {
  while (count-- > 0) {
    v[0] += v[1];
    v[2] += v[3];
    v[1] = rotate(v[1], 13) ^ v[0];
    v[3] = rotate(v[3], 16) ^ v[2];
    v[0] = rotate(v[0], 32) + v[3];
    v[2] += v[1];
    v[1] = rotate(v[1], 17) ^ v[2];
    v[3] = rotate(v[3], 21) ^ v[0];
    v[2] = rotate(v[2], 32);
  }
}

uint64_t df_siphash(const uint64_t key[2], const char *bytes, size_t length) {
  uint64_t v[4] = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d,
                   key[0] ^ 0x6c7967656e657261, key[1] ^ 0x7465646279746573};
  for (size_t at = 0; at <= length; at += 8) {
    uint64_t word = word_at(bytes + at, length - at);
    // The last word, which may have no bytes, ends with the length.
    if (length - at < 8) word |= (uint64_t)length << 56;
    v[3] ^= word;
    sip_rounds(v, 2);
    v[0] ^= word;
  }
  v[2] ^= 0xff;
  sip_rounds(v, 4);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}
