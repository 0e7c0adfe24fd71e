#include "base/alloc.h"
#include "check.h"

TEST(a_block_is_aligned_and_counted_while_it_lives) {
  size_t before = df_live_bytes();
  void *block = df_alloc(3);
  CHECK(block);
  CHECK_EQ((uintptr_t)block % DF_ALIGNMENT, 0);
  CHECK(df_live_bytes() >= before + 3);
  df_free(block);
}

TEST(only_the_chosen_allocation_fails) {
  df_fail_allocation(2);
  void *first = df_alloc(8), *second = df_alloc(8), *third = df_alloc(8);
  CHECK(first && !second && third);
  CHECK_EQ(df_error_code(), DF_RESOURCE_EXHAUSTED);
  df_free(first);
  df_free(third);
}

TEST(a_size_that_would_wrap_is_refused) {
  CHECK(!df_alloc(UINT64_MAX));
  CHECK_EQ(df_error_code(), DF_RESOURCE_EXHAUSTED);
}
