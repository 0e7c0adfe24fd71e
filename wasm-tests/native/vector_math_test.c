// The float32 SIMD functions against libm in double, within the bounds that their headers state.
#include "kernels/vector_math.h"
#include "check.h"
#include "kernels/softmax_exp.h"

// Every STRIDE-th bit pattern is tried. Build with -DSTRIDE=1 to try them all.
#ifndef STRIDE
#define STRIDE 16381
#endif

// Where functions change method, overflow, underflow or have a pole; and, last, the floats that lie
// closest to a multiple of pi/2. Each is tried with both signs and with its neighbours.
static const float landmarks[] = {
    0,
    FLT_MIN,
    0x1p-25f,
    0.34657359f,
    0.5f,
    0.70710678f,
    1,
    1.5707964f,
    2,
    3,
    3.1415927f,
    3.92f,
    5,
    9.02f,
    10.05f,
    12,
    18,
    87.3365f,
    88.72284f,
    89.41599f,
    103.972f,
    6400,
    0x1p23f,
    0x1p24f,
    0x1p32f,
    0x1p64f,
    FLT_MAX,
    INFINITY,
    NAN,
    252.89821f,
    0x1.f37c8ap95f,
};
enum { LANDMARKS = sizeof landmarks / sizeof *landmarks, PROBES = 6 * LANDMARKS };

static float float_of_bits(uint32_t bits) {
  float x;
  memcpy(&x, &bits, sizeof x);
  return x;
}

static float probe(int i) {
  float x = landmarks[i / 6];
  if (i % 3 > 0) x = nextafterf(x, i % 3 == 1 ? 0 : INFINITY);
  return i % 6 < 3 ? x : -x;
}

static double ulp_error(float actual, double expected) {
  if (isnan(actual) || isnan(expected)) return isnan(actual) && isnan(expected) ? 0 : INFINITY;
  if (!signbit(actual) != !signbit(expected)) return INFINITY;
  if (expected == 0) return actual == 0 ? 0 : INFINITY;
  // Infinity stands one step above the largest float.
  double got = fmin(fabs(actual), 0x1p128);
  double wanted = fmin(fabs(expected), 0x1p128);
  return fabs(got - wanted) / ldexp(1, ilogb(fmin(fmax(wanted, FLT_MIN), FLT_MAX)) - 23);
}

typedef struct subject {
  f32x4 (*actual)(f32x4 x, f32x4 y);
  double (*expected)(double x, double y);
  double bound;
} subject;

static void check_at(const subject *s, f32x4 x, f32x4 y) {
  f32x4 result = s->actual(x, y);
  for (int i = 0; i < 4; i++) {
    double expected = s->expected(x[i], y[i]);
    double error = ulp_error(result[i], expected);
    CHECK_MSG(error <= s->bound, "at %.9g, %.9g: got %.9g, expected %.9g: %.2f ULP", x[i], y[i],
              result[i], expected, error);
  }
}

static void sweep_unary(const subject *s) {
  f32x4 unused = {0};
  for (int i = 0; i < PROBES; i++) check_at(s, f32x4_splat(probe(i)), unused);
  // The lanes are far apart, so that they take different paths.
  for (uint32_t bits = 0; bits < 1U << 30; bits += STRIDE) {
    check_at(s, (f32x4)(bits + (u32x4){0, 1U << 30, 2U << 30, 3U << 30}), unused);
  }
}

static uint32_t next_random(uint64_t *state) {
  *state = *state * 6364136223846793005U + 1442695040888963407U;
  return (uint32_t)(*state >> 32);
}

static void sweep_binary(const subject *s) {
  for (int i = 0; i < PROBES; i++) {
    for (int j = 0; j < PROBES; j += 2) {
      check_at(s, (f32x4){probe(i), probe(i), 1.5f, 7}, (f32x4){probe(j), probe(j + 1), 2, -3});
    }
  }
  uint64_t state = 1;
  for (uint32_t round = 0; round < (1U << 30) / STRIDE; round++) {
    float any[3];
    float unit[3];  // from -1 to 1
    for (int i = 0; i < 3; i++) {
      any[i] = float_of_bits(next_random(&state));
      unit[i] = (float)(next_random(&state) * 0x1p-31 - 1);
    }
    check_at(s, (f32x4){any[0], any[2], 9 * unit[0], 1 + unit[0] / 2},
             (f32x4){any[1], 2 * unit[1], rintf(40 * unit[1]), 300 * unit[2]});
  }
}

#define ACCURACY_TEST(name, sweep, call, reference, bound)                           \
  static f32x4 name##_actual(f32x4 x, f32x4 y) { return (void)y, (call); }           \
  static double name##_expected(double x, double y) { return (void)y, (reference); } \
  TEST(name##_keeps_its_error_bound) { sweep(&(subject){name##_actual, name##_expected, bound}); }
#define LIKE_LIBM(name, bound) ACCURACY_TEST(name, sweep_unary, f32x4_##name(x), name(x), bound)
#define LIKE_LIBM2(name, bound) \
  ACCURACY_TEST(name, sweep_binary, f32x4_##name(x, y), name(x, y), bound)

LIKE_LIBM(exp, 1.1)
LIKE_LIBM(expm1, 2)
LIKE_LIBM(log, 1)
LIKE_LIBM(log1p, 1)
LIKE_LIBM(tanh, 6.5)
LIKE_LIBM(sinh, 2)
LIKE_LIBM(cosh, 2)
LIKE_LIBM(asinh, 3)
LIKE_LIBM(acosh, 3)
LIKE_LIBM(atanh, 3)
LIKE_LIBM(erf, 7.5)
LIKE_LIBM(erfc, 8)
LIKE_LIBM(sin, 2.5)
LIKE_LIBM(cos, 2.5)
LIKE_LIBM(tan, 4.5)
LIKE_LIBM(asin, 4)
LIKE_LIBM(acos, 4)
LIKE_LIBM(atan, 2.5)
LIKE_LIBM2(atan2, 2.5)
LIKE_LIBM2(pow, 0.51)
LIKE_LIBM2(fmod, 0)
ACCURACY_TEST(sigmoid, sweep_unary, f32x4_sigmoid(x), 1 / (1 + exp(-x)), 3)
ACCURACY_TEST(softmax_exp, sweep_unary, df_softmax_exp_end(df_softmax_exp_begin(-f32x4_abs(x))),
              exp(-fabs(x)) < FLT_MIN / sqrt(2) ? 0 : exp(-fabs(x)), 2.5)

TEST(saturating_functions_reach_their_limits_exactly) {
  for (int step = 0; step < 2000; step++) {
    f32x4 x = (f32x4){12, -12, 1e30f, -INFINITY} * (1 + (float)step / 100);
    f32x4 sign = {1, -1, 1, -1};
    CHECK(i32x4_all(f32x4_tanh(x) == sign));
    CHECK(i32x4_all(f32x4_erf(x / 2.4f) == sign));
    CHECK(i32x4_all(f32x4_sigmoid(10 * x) == (sign + 1) / 2));
  }
}

TEST(a_huge_angle_leaves_the_other_lanes_alone) {
  for (int step = 0; step < 6400; step++) {
    float x = (float)step + 0.37f;
    CHECK(f32x4_sin((f32x4){x, 1e20f, 0, 0})[0] == f32x4_sin(f32x4_splat(x))[0]);
  }
}

static f32x4 by_roots(f32x4 x, f32x4 y) { return f32x4_pow_by_roots(x, df_halves_in(y[0])); }

TEST(powers_by_roots_keep_their_error_bound) {
  for (int halves = -8; halves <= 8; halves++) {
    if (halves == 0) continue;
    subject s = {by_roots, pow, fabs(halves < 0 ? halves + 0.0 : halves / 2.0) + 0.5};
    f32x4 y = f32x4_splat((float)halves / 2);
    for (int i = 0; i < PROBES; i++) check_at(&s, f32x4_splat(probe(i)), y);
    for (uint32_t bits = 0; bits < 1U << 30; bits += 4 * STRIDE) {
      check_at(&s, (f32x4)(bits + (u32x4){0, 1U << 30, 2U << 30, 3U << 30}), y);
    }
  }
}
