// A number is read as an exact fraction of two long integers, and its bits come of long division.
#include "base/parse_float.h"

#include <float.h>
#include <math.h>
#include <stdint.h>

enum {
  // Beyond these, digits count only for whether they are all zeros: no tie has more.
  MOST_DIGITS = 770,
  // The powers of ten outside of which any double is infinite or zero.
  MOST_DECADES = 330,
  WORDS = 128,
  HUGE_EXPONENT = 100000000,
};

typedef struct big {
  int count;
  uint32_t words[WORDS];  // the lowest first; the last is not zero
} big;

static void multiply_add(big *x, uint32_t factor, uint64_t carry) {
  for (int i = 0; i < x->count; i++, carry >>= 32) {
    carry += (uint64_t)x->words[i] * factor;
    x->words[i] = (uint32_t)carry;
  }
  if (carry) x->words[x->count++] = (uint32_t)carry;
}

static int compare(const big *x, const big *y) {
  if (x->count != y->count) return x->count - y->count;
  for (int i = x->count; i-- > 0;) {
    if (x->words[i] != y->words[i]) return x->words[i] < y->words[i] ? -1 : 1;
  }
  return 0;
}

static void subtract(big *x, const big *y) {
  uint64_t borrow = 0;
  for (int i = 0; i < x->count; i++, borrow >>= 63) {
    borrow = (uint64_t)x->words[i] - (i < y->count ? y->words[i] : 0) - borrow;
    x->words[i] = (uint32_t)borrow;
  }
  while (x->count > 0 && x->words[x->count - 1] == 0) x->count--;
}

// top * 10^tens * 2^twos, and a little more if `inexact`.
typedef struct fraction {
  big top;
  int64_t tens, twos;
  bool inexact;
} fraction;

static double nearest(fraction *f, bool single) {
  big *top = &f->top, bottom = {1, {1}};
  for (int64_t i = f->tens; i != 0; i += i < 0 ? 1 : -1) multiply_add(i < 0 ? &bottom : top, 10, 0);
  int twos = (int)fmin(fmax((double)f->twos, -HUGE_EXPONENT), HUGE_EXPONENT);
  for (; compare(top, &bottom) >= 0; twos++) multiply_add(&bottom, 2, 0);
  for (; compare(top, &bottom) < 0; twos--) multiply_add(top, 2, 0);
  int bits = single ? FLT_MANT_DIG : DBL_MANT_DIG, least = (single ? FLT_MIN_EXP : DBL_MIN_EXP) - 1;
  if (twos < least) bits -= least - twos;
  if (bits < 0) return 0;
  uint64_t mantissa = 0;
  for (int i = 0; i < bits; i++) {
    bool set = compare(top, &bottom) >= 0;
    if (set) subtract(top, &bottom);
    mantissa = 2 * mantissa + set;
    multiply_add(top, 2, 0);
  }
  int beyond_half = compare(top, &bottom);
  mantissa += beyond_half > 0 || (beyond_half == 0 && (f->inexact || mantissa & 1));
  return ldexp((double)mantissa, twos - bits + 1);
}

// 16 for what is no digit.
static int digit_of(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  return (c | ' ') >= 'a' && (c | ' ') <= 'f' ? (c | ' ') - 'a' + 10 : 16;
}

// Moves past `word` if it is next, with its letters in either case.
static bool skip(const char **at, const char *word) {
  const char *next = *at;
  for (; *word; word++, next++) {
    if ((*word >= 'a' ? *next | ' ' : *next) != *word) return false;
  }
  *at = next;
  return true;
}

static bool skip_sign(const char **at) { return skip(at, "-") || (skip(at, "+"), false); }

static int read_exponent(const char **text, const char *marker) {
  const char *at = *text;
  if (!skip(&at, marker)) return 0;
  bool negative = skip_sign(&at);
  int exponent = 0;
  for (; digit_of(*at) < 10; *text = ++at) {
    if (exponent < HUGE_EXPONENT) exponent = 10 * exponent + digit_of(*at);
  }
  return negative ? -exponent : exponent;
}

// False if there are no digits.
static bool read_digits(const char **text, bool single, double *value) {
  int base = skip(text, "0x") ? 16 : 10;
  fraction f = {.tens = 0};
  int digits = 0;
  int64_t shift = 0;
  bool any = false, fractional = false;
  for (;; ++*text) {
    if (!fractional) fractional = skip(text, ".");
    int digit = digit_of(**text);
    if (digit >= base) break;
    any = true;
    if (digits < MOST_DIGITS) multiply_add(&f.top, (uint32_t)base, (uint64_t)digit);
    f.inexact |= digits == MOST_DIGITS && digit != 0;
    shift += (digits == MOST_DIGITS) - fractional;
    digits += digits < MOST_DIGITS && f.top.count > 0;
  }
  if (base == 10) f.tens = shift + read_exponent(text, "e");
  if (base == 16) f.twos = 4 * shift + read_exponent(text, "p");
  int64_t decades = base == 10 ? f.tens + digits : 0;
  *value = digits == 0 || decades < -MOST_DECADES ? 0
           : decades > MOST_DECADES               ? INFINITY
                                                  : nearest(&f, single);
  return any;
}

double df_parse_float(const char **text, bool single) {
  const char *at = *text;
  bool negative = skip_sign(&at);
  double value = NAN;
  if (skip(&at, "infinity") || skip(&at, "inf")) {
    value = INFINITY;
  } else if (!skip(&at, "nan") && !read_digits(&at, single, &value)) {
    return 0;
  }
  *text = at;
  if (single) value = (float)value;
  return negative ? -value : value;
}
