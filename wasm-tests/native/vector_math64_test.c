// The float64 SIMD functions against libm in long double, within the bounds that their headers
// state.
#include "check.h"
#include "kernels/vector_math.h"

_Static_assert(LDBL_MANT_DIG >= 64, "the reference needs more bits than float64 has");

// Build with -DROUNDS=20000000 for a thorough check.
#ifndef ROUNDS
#define ROUNDS 10000
#endif

// Where functions change method, overflow, underflow or have a pole; and, last, doubles that lie
// very close to a multiple of pi/2. Each is tried with both signs and with its neighbours.
static const double landmarks[] = {0,
                                   DBL_MIN,
                                   0x1p-54,
                                   0.34657359027997264,
                                   0.5,
                                   0.7071067811865476,
                                   1,
                                   1.4142135623730951,
                                   2,
                                   3,
                                   20,
                                   38,
                                   708.3964185322641,
                                   709.782712893384,
                                   710.4758600739439,
                                   745.1332191019411,
                                   1.6e6,
                                   0x1p52,
                                   0x1p53,
                                   0x1p64,
                                   0x1p512,
                                   DBL_MAX,
                                   INFINITY,
                                   NAN,
                                   DF_PI / 2,
                                   DF_PI,
                                   45.553093477052,
                                   321307.9594422229,
                                   6381956970095103 * 0x1p797};
enum { PROBES = 6 * sizeof landmarks / sizeof *landmarks };

static double probe(int i) {
  double x = landmarks[i / 6];
  if (i % 3 > 0) x = nextafter(x, i % 3 == 1 ? 0 : INFINITY);
  return i % 6 < 3 ? x : -x;
}

static double ulp_error(double actual, long double expected) {
  if (isnan(actual) || isnan(expected)) return isnan(actual) && isnan(expected) ? 0 : INFINITY;
  if (!signbit(actual) != !signbit(expected)) return INFINITY;
  if (expected == 0) return actual == 0 ? 0 : INFINITY;
  // Infinity stands one step above the largest double.
  long double got = fminl(fabs(actual), 0x1p1024L), wanted = fminl(fabsl(expected), 0x1p1024L);
  int exponent = ilogbl(fminl(fmaxl(wanted, DBL_MIN), DBL_MAX));
  return (double)(fabsl(got - wanted) / ldexpl(1, exponent - 52));
}

typedef struct subject {
  f64x2 (*actual)(f64x2 x, f64x2 y);
  long double (*expected)(long double x, long double y);
  double bound;
} subject;

static void check_at(const subject *s, f64x2 x, f64x2 y) {
  f64x2 result = s->actual(x, y);
  for (int i = 0; i < 2; i++) {
    long double expected = s->expected(x[i], y[i]);
    double error = ulp_error(result[i], expected);
    CHECK_MSG(error <= s->bound, "at %.17g, %.17g: got %.17g, expected %.17Lg: %.2f ULP", x[i],
              y[i], result[i], expected, error);
  }
}

// Two doubles of any bits.
static f64x2 any_doubles(uint64_t *state) {
  u64x2 bits;
  for (int i = 0; i < 2; i++) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    bits[i] = *state ^ *state >> 32;
  }
  return (f64x2)bits;
}

// From -1 to 1.
static f64x2 unit_doubles(uint64_t *state) {
  return __builtin_convertvector((i64x2)any_doubles(state), f64x2) * 0x1p-63;
}

// The lanes are far apart, so that they take different paths.
static void sweep_unary(const subject *s) {
  f64x2 unused = {0};
  for (int i = 0; i < PROBES; i++) check_at(s, (f64x2){probe(i), 1}, unused);
  uint64_t state = 1;
  for (int round = 0; round < ROUNDS; round++) {
    check_at(s, any_doubles(&state), unused);
    check_at(s, unit_doubles(&state) * (f64x2){1, 750}, unused);
    check_at(s, unit_doubles(&state) * (f64x2){3e6, 4}, unused);
  }
}

static void sweep_binary(const subject *s) {
  for (int i = 0; i < PROBES * PROBES; i++) {
    check_at(s, (f64x2){probe(i / PROBES), 1.5}, (f64x2){probe(i % PROBES), 2});
  }
  uint64_t state = 1;
  for (int round = 0; round < ROUNDS; round++) {
    f64x2 any = any_doubles(&state), x = unit_doubles(&state), y = unit_doubles(&state);
    check_at(s, any, (f64x2){any_doubles(&state)[0], y[0]});
    check_at(s, (f64x2){9 * x[0], 1 + x[1] / 2}, (f64x2){rint(40 * y[0]), 2200 * y[1]});
    check_at(s, x, y);
  }
}

#define ACCURACY_TEST(name, sweep, call, reference, bound)                 \
  static f64x2 name##_actual(f64x2 x, f64x2 y) { return (void)y, (call); } \
  static long double name##_expected(long double x, long double y) {       \
    return (void)y, (reference);                                           \
  }                                                                        \
  TEST(float64_##name##_keeps_its_error_bound) {                           \
    sweep(&(subject){name##_actual, name##_expected, bound});              \
  }
#define LIKE_LIBM(name, bound) ACCURACY_TEST(name, sweep_unary, f64x2_##name(x), name##l(x), bound)
#define LIKE_LIBM2(name, bound) \
  ACCURACY_TEST(name, sweep_binary, f64x2_##name(x, y), name##l(x, y), bound)

LIKE_LIBM(exp, 1.1)
LIKE_LIBM(expm1, 2.5)
LIKE_LIBM(log, 1)
LIKE_LIBM(log1p, 1)
LIKE_LIBM(tanh, 3)
LIKE_LIBM(sinh, 2)
LIKE_LIBM(cosh, 2)
LIKE_LIBM(asinh, 3)
LIKE_LIBM(acosh, 3)
LIKE_LIBM(atanh, 3)
LIKE_LIBM(sin, 3)
LIKE_LIBM(cos, 3)
LIKE_LIBM(tan, 5)
LIKE_LIBM(asin, 4)
LIKE_LIBM(acos, 4)
LIKE_LIBM(atan, 2.5)
LIKE_LIBM2(atan2, 2.5)
LIKE_LIBM2(pow, 2)
ACCURACY_TEST(sigmoid, sweep_unary, f64x2_sigmoid(x), 1 / (1 + expl(-x)), 3)

TEST(a_power_that_float64_can_hold_is_exact) {
  for (int base = 2; base < 2000; base++) {
    uint64_t power = 1;
    for (int exponent = 0; power < 1ULL << 53; exponent++, power *= (uint64_t)base) {
      f64x2 result = f64x2_pow((f64x2){base, base * base}, (f64x2){exponent, exponent / 2.0});
      CHECK_MSG(result[0] == (double)power && result[1] == (double)power, "%d^%d", base, exponent);
    }
  }
  for (int n = -1074; n < 1024; n++)
    CHECK(f64x2_pow(f64x2_splat(2), f64x2_splat(n))[0] == ldexp(1, n));
}

static f64x2 by_roots(f64x2 x, f64x2 y) { return f64x2_pow_by_roots(x, df_halves_in(y[0])); }

TEST(float64_powers_by_roots_keep_their_error_bound) {
  uint64_t state = 1;
  for (int halves = -8; halves <= 8; halves++) {
    if (halves == 0) continue;
    subject s = {by_roots, powl, fabs(halves < 0 ? halves + 0.0 : halves / 2.0) + 0.5};
    f64x2 y = f64x2_splat(halves / 2.0);
    for (int i = 0; i < PROBES; i++) check_at(&s, f64x2_splat(probe(i)), y);
    for (int round = 0; round < ROUNDS / 4; round++) check_at(&s, any_doubles(&state), y);
  }
}
