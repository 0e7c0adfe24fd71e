// Reading floats, against the C library.
#include "base/parse_float.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static void check_text(const char *text) {
  for (int single = 0; single < 2; single++) {
    char *expected_end;
    const char *end = text;
    double expected = single ? strtof(text, &expected_end) : strtod(text, &expected_end);
    double actual = df_parse_float(&end, single);
    bool same = isnan(expected) ? isnan(actual)
                                : actual == expected && !signbit(actual) == !signbit(expected);
    CHECK_MSG(same && end == expected_end, "%s gave %a, not %a", text, actual, expected);
  }
}

TEST(floats_are_read_in_every_notation_up_to_where_they_end) {
  char texts[] =
      "0 -0.0 +1 1. .5 . - e5 1e 1e+ 1E-2x 1.2.3 1f 007 inf -Infinity infinit NaN n 0x1.8p1 0XAp-2 "
      "0x.1 1e999999999999 1e-999999999999 0e999 0x1p99999999999 0x1p-1075 0x1.1p-1075 1e-45 7e-46 "
      "4.9e-324 2.4e-324 1.7976931348623159e308 3.4028235677973366e38 7.038531e-26 16777217";
  for (char *text = strtok(texts, " "); text; text = strtok(NULL, " ")) check_text(text);
}

// Some C libraries round these twice, so they are no reference.
TEST(subnormals_are_rounded_once) {
  CHECK(df_parse_float(&(const char *){"0x5.75p-149"}, true) == 0x5p-149);
  CHECK(df_parse_float(&(const char *){"0x55824a.cp-149"}, true) == 0x55824bp-149);
  CHECK(df_parse_float(&(const char *){"0x2.8p-1074"}, false) == 0x2p-1074);
  CHECK(df_parse_float(&(const char *){"0x3.8p-1074"}, false) == 0x4p-1074);
}

TEST(floats_are_rounded_correctly_at_and_beside_ties) {
  uint64_t state = 1;
  char text[1300];
  for (int i = 0; i < 1500; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    int bits = i % 2 ? 24 : 53, range = i % 2 ? 126 : 1022;
    // An odd number of one more bit than a mantissa holds lies half way between two.
    long double tie = ldexpl((long double)((state | 1ULL << 63) >> (63 - bits) | 1),
                             (int)(state >> 8 & 0xffff) % (2 * range) - range - bits);
    (void)snprintf(text, sizeof text, "%.*Le", i % 3 ? 900 : i % 25, tie);
    if (i % 3 == 1) strchr(text, 'e')[-1] = '1';
    check_text(text);
  }
}
