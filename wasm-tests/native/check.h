// The harness of the native tests, which run the core under ASan and UBSan.
//
//   TEST(a_block_is_aligned) {
//     void *block = df_alloc(3);
//     CHECK((uintptr_t)block % DF_ALIGNMENT == 0);
//     df_free(block);
//   }
//
// A failed check ends its test, also from inside a helper. A test also fails if df_live_bytes() is
// not back where it was. The harness owns no pointer that it is given.
#ifndef DF_TESTS_CHECK_H
#define DF_TESTS_CHECK_H

#include <stdint.h>

#include "base/status.h"

typedef struct check_test {
  const char *file, *name;
  void (*body)(void);
  struct check_test *next;
} check_test;

#define TEST(name)                                                 \
  static void test_##name(void);                                   \
  __attribute__((constructor)) static void register_##name(void) { \
    static check_test test = {__FILE__, #name, test_##name, 0};    \
    check_register(&test);                                         \
  }                                                                \
  static void test_##name(void)

#define FAIL(...) check_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s", #condition))
// With a printf message, to say which case of a sweep failed.
#define CHECK_MSG(condition, ...) ((condition) ? (void)0 : FAIL(__VA_ARGS__))

#define CHECK_SITE(actual) __FILE__, __LINE__, #actual
// Integers.
#define CHECK_EQ(actual, expected) check_equal(CHECK_SITE(actual), (actual), (expected))
// |actual - expected| <= tolerance. A NaN matches a NaN, and an infinity itself.
#define CHECK_NEAR(actual, expected, tolerance) \
  check_near(CHECK_SITE(actual), (actual), (expected), (tolerance))
#define CHECK_STR(actual, expected) check_string(CHECK_SITE(actual), (actual), (expected))
#define CHECK_OK(status) check_status(CHECK_SITE(status), (status), DF_OK, "")
// The status is `code`, and the recorded message contains `fragment`.
#define CHECK_FAILS(status, code, fragment) \
  check_status(CHECK_SITE(status), (status), (code), (fragment))

// What the macros call.
void check_register(check_test *test);
_Noreturn void check_fail(const char *file, int line, const char *format, ...) DF_PRINTF(3, 4);
void check_equal(const char *file, int line, const char *text, int64_t actual, int64_t expected);
void check_near(const char *file, int line, const char *text, double actual, double expected,
                double tolerance);
void check_string(const char *file, int line, const char *text, const char *actual,
                  const char *expected);
void check_status(const char *file, int line, const char *text, df_status actual,
                  df_status expected, const char *fragment);

#endif
