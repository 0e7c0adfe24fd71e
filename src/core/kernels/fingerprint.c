// The algorithm and its constants are those of FarmHash, by Geoff Pike. It has a recipe for each
// range of lengths; all read overlapping words from both ends, so none needs a tail loop.
#include "kernels/fingerprint.h"

#include <string.h>

static const uint64_t prime0 = 0xc3a5c85c97cb3127;
static const uint64_t prime1 = 0xb492b66fbe98f273;
static const uint64_t prime2 = 0x9ae16a3b2f90404f;

enum { BLOCK = 64 };

static uint64_t word_at(const uint8_t *at) {
  uint64_t word;
  memcpy(&word, at, sizeof word);
  return word;
}

static uint64_t half_word_at(const uint8_t *at) {
  uint32_t half;
  memcpy(&half, at, sizeof half);
  return half;
}

static uint64_t rotate(uint64_t x, int bits) { return x >> bits | x << (64 - bits); }

static uint64_t fold_down(uint64_t x) { return x ^ x >> 47; }

static uint64_t combine(uint64_t first, uint64_t second, uint64_t factor) {
  return fold_down((fold_down((first ^ second) * factor) ^ second) * factor) * factor;
}

static uint64_t hash_up_to_16(const uint8_t *at, size_t length, uint64_t factor) {
  if (length == 0) return prime2;
  if (length < 4) {
    uint64_t front = at[0] + ((uint64_t)at[length / 2] << 8);
    uint64_t back = length + ((uint64_t)at[length - 1] << 2);
    return fold_down(front * prime2 ^ back * prime0) * prime2;
  }
  if (length < 8) {
    return combine(length + (half_word_at(at) << 3), half_word_at(at + length - 4), factor);
  }
  uint64_t front = word_at(at) + prime2;
  uint64_t back = word_at(at + length - 8);
  return combine(rotate(back, 37) * factor + front, (rotate(front, 25) + back) * factor, factor);
}

static uint64_t stir(uint64_t a, uint64_t b, uint64_t c, uint64_t d) {
  return rotate(a + b, 43) + rotate(c, 30) + d;
}

static uint64_t hash_up_to_64(const uint8_t *at, size_t length, uint64_t factor) {
  const uint8_t *end = at + length;
  uint64_t first = word_at(at) * (length <= 32 ? prime1 : prime2);
  uint64_t second = word_at(at + 8);
  uint64_t last = word_at(end - 8) * factor;
  uint64_t outer = stir(first, second, last, word_at(end - 16) * prime2);
  uint64_t hash = combine(outer, first + rotate(second + prime2, 18) + last, factor);
  if (length <= 32) return hash;

  uint64_t third = word_at(at + 16) * factor;
  uint64_t fourth = word_at(at + 24);
  uint64_t carried = (outer + word_at(end - 32)) * factor;
  uint64_t inner = stir(third, fourth, carried, (hash + word_at(end - 24)) * factor);
  return combine(inner, third + rotate(fourth + first, 18) + carried, factor);
}

// What longer strings are absorbed into: three words, and two for each half of a block.
typedef struct state {
  uint64_t x, y, z;
  uint64_t front[2], back[2];
} state;

static void absorb_half(uint64_t half[2], const uint8_t *at, uint64_t seed, uint64_t salt) {
  uint64_t start = seed + word_at(at);
  uint64_t sum = start + word_at(at + 8) + word_at(at + 16);
  uint64_t last = word_at(at + 24);
  half[0] = sum + last;
  half[1] = rotate(salt + start + last, 21) + rotate(sum, 44) + start;
}

static void absorb(state *s, const uint8_t *at, uint64_t factor, uint64_t weight) {
  uint64_t x = rotate(s->x + s->y + s->front[0] + word_at(at + 8), 37) * factor;
  uint64_t y = rotate(s->y + s->front[1] + word_at(at + 48), 42) * factor;
  s->y = y + s->front[0] * weight + word_at(at + 40);
  s->x = rotate(s->z + s->back[0], 33) * factor;
  s->z = x ^ s->back[1] * weight;
  absorb_half(s->front, at, s->front[1] * factor, s->z + s->back[0]);
  absorb_half(s->back, at + BLOCK / 2, s->x + s->back[1], s->y + word_at(at + 16));
}

static uint64_t hash_blocks(const uint8_t *at, size_t length) {
  const uint64_t seed = 81;
  const uint8_t *last_block = at + length - BLOCK;
  state s = {.x = seed * prime2 + word_at(at), .y = seed * prime1 + 113};
  s.z = fold_down(s.y * prime2 + 113) * prime2;
  for (; at < last_block; at += BLOCK) absorb(&s, at, prime1, 1);

  uint64_t factor = prime1 + 2 * (s.z & 0xff);
  s.back[0] += (length - 1) % BLOCK;
  s.front[0] += s.back[0];
  s.back[0] += s.front[0];
  absorb(&s, last_block, factor, 9);
  return combine(combine(s.front[0], s.back[0], factor) + fold_down(s.y) * prime0 + s.z,
                 combine(s.front[1], s.back[1], factor) + s.x, factor);
}

uint64_t df_fingerprint64(const char *bytes, size_t length) {
  const uint8_t *at = (const uint8_t *)bytes;
  uint64_t factor = prime2 + 2 * (uint64_t)length;
  if (length <= 16) return hash_up_to_16(at, length, factor);
  return length <= BLOCK ? hash_up_to_64(at, length, factor) : hash_blocks(at, length);
}
