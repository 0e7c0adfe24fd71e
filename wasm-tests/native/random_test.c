#include "kernels/random.h"

#include "check.h"

// The known answers published with Random123, the reference implementation of Philox.
TEST(philox_gives_the_published_blocks) {
  static const struct {
    df_philox stream;
    uint32_t words[4];
  } answers[] = {
      {{0, 0, 0}, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
      {{UINT64_MAX, UINT64_MAX, UINT64_MAX}, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
      {{0x299f31d0a4093822, 0x85a308d3243f6a88, 0x0370734413198a2e},
       {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}},
  };
  for (size_t i = 0; i < sizeof answers / sizeof *answers; i++) {
    // Each lane in turn, with a stride that carries into the further words of the counter.
    for (uint32_t lane = 0, stride = 0x40000000; lane < 4; lane++) {
      u32x4 words[4];
      df_philox stream = answers[i].stream;
      uint64_t back = (uint64_t)lane * stride + 5;
      stream.nonce -= stream.start < back;
      stream.start -= back;
      df_philox_blocks(stream, 5, stride, words);
      for (int j = 0; j < 4; j++) CHECK_EQ(words[j][lane], answers[i].words[j]);
    }
  }
}

TEST(samples_fill_their_buffer_and_do_not_depend_on_its_length) {
  enum { MOST = 40 };
  df_philox stream = df_philox_seed(3, 4);
  for (df_distribution kind = DF_UNIFORM; kind <= DF_TRUNCATED_NORMAL; kind++) {
    float all32[MOST];
    double all64[MOST];
    df_random_f32(stream, kind, all32, MOST);
    df_random_f64(stream, kind, all64, MOST);
    for (size_t count = 0; count < MOST; count++) {
      float some32[MOST] = {0};
      double some64[MOST] = {0};
      df_random_f32(stream, kind, some32, count);
      df_random_f64(stream, kind, some64, count);
      for (size_t i = 0; i < MOST; i++) {
        CHECK_NEAR(some32[i], i < count ? all32[i] : 0, 0);
        CHECK_NEAR(some64[i], i < count ? all64[i] : 0, 0);
      }
    }
  }
}
