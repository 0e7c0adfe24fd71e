// A short seeded run of each fuzz target. `npm run fuzz` runs them under libFuzzer.
#include "check.h"
#include "fuzz/targets.h"

// How many of `rounds` inputs, of any bytes or of the `letters` of `alphabet`, got all the way.
static int finished_of(bool (*target)(fuzz_input *), int rounds, const char *alphabet,
                       uint32_t letters) {
  enum { HEADER = 12, LONGEST = 600 };
  uint32_t state = 1;
  int finished = 0;
  for (int round = 0; round < rounds; round++) {
    uint8_t bytes[LONGEST];
    size_t size = alphabet ? HEADER + (size_t)round % 24 : LONGEST;
    for (size_t i = 0; i < size; i++) {
      state = state * 1664525U + 1013904223U;
      bytes[i] = (uint8_t)(alphabet && i >= HEADER ? (uint32_t)alphabet[(state >> 16) % letters]
                                                   : state >> 24);
    }
    finished += fuzz_checked(target, bytes, size);
  }
  return finished;
}

TEST(arbitrary_graphs_are_refused_or_run) { CHECK(finished_of(fuzz_graph, 20000, NULL, 0) > 2000); }

TEST(arbitrary_vocabularies_are_refused_or_read) {
  static const char alphabet[] = "ab12\n\n\r\t,\"\xff\xfe";
  CHECK(finished_of(fuzz_vocabulary, 50000, alphabet, sizeof alphabet - 1) > 500);
}
