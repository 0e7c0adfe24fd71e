#include "kernels/special.h"

#include <float.h>

#include "kernels/loops.h"
#include "kernels/vector_math.h"

// Unlike lgamma, it writes no global. Every C library has it, and strict C11 does not declare it.
double lgamma_r(double x, int *sign);

// B(2), B(4), ...: the coefficients of each asymptotic series here. From ASYMPTOTIC on, these are
// enough for every digit.
static const double bernoulli[] = {1.0 / 6,  -1.0 / 30,     1.0 / 42, -1.0 / 30,
                                   5.0 / 66, -691.0 / 2730, 7.0 / 6};
enum { TERMS = sizeof bernoulli / sizeof *bernoulli, ASYMPTOTIC = 10 };

static bool is_whole(double x) { return floor(x) == x; }
static bool is_odd(double whole) { return !is_whole(whole / 2); }

double df_lgamma(double x) {
  int sign;
  return lgamma_r(x, &sign);
}

DF_NO_INLINE double df_digamma(double x) {
  double sum = 0;
  if (x <= 0) {
    if (is_whole(x)) return NAN;
    sum = -DF_PI / tan(DF_PI * (x - rint(x)));
    x = 1 - x;
  }
  while (x < ASYMPTOTIC) {
    sum -= 1 / x;
    x += 1;
  }
  double tail = 0;
  DF_AS_WRITTEN
  for (int j = TERMS; j > 0; j--) tail = (tail + bernoulli[j - 1] / (2 * j)) / (x * x);
  return sum + log(x) - 0.5 / x - tail;
}

// For q > 0. The first terms are added, and the rest estimated by the Euler-Maclaurin formula.
DF_NO_INLINE static double zeta_of_positive(double s, double q) {
  double sum = 0, term = pow(q, -s);
  while (q < 1.6 * (s + TERMS)) {
    if (term <= sum * (DBL_EPSILON / 4)) return sum;
    sum += term;
    term = pow(q += 1, -s);
  }
  sum += pow(q, 1 - s) / (s - 1) + term / 2;
  term *= s / (2 * q);
  DF_AS_WRITTEN
  for (int j = 2; j <= 2 * TERMS; j += 2) {
    sum += bernoulli[j / 2 - 1] * term;
    term *= (s + j - 1) / q * ((s + j) / q) / ((j + 1) * (j + 2));
  }
  return sum;
}

DF_NO_INLINE double df_zeta(double s, double q) {
  if (!(s >= 1) || isnan(q)) return NAN;
  if (s == 1) return INFINITY;
  if (q > 0) return zeta_of_positive(s, q);
  if (!is_whole(s)) return NAN;
  if (is_whole(q)) return is_odd(s) ? NAN : INFINITY;
  // The terms with a negative base, however many, are the difference of two more sums.
  double negative = zeta_of_positive(s, ceil(q) - q) - zeta_of_positive(s, 1 - q);
  return zeta_of_positive(s, q - floor(q)) + (is_odd(s) ? -negative : negative);
}

double df_polygamma(double n, double x) {
  if (n < 0 || !is_whole(n)) return NAN;
  if (n == 0) return df_digamma(x);
  return (is_odd(n) ? 1 : -1) * rint(exp(df_lgamma(n + 1))) * df_zeta(n + 1, x);
}

// log(x / a) - (x - a) / a, which is never positive.
DF_NO_INLINE static double log_gap(double a, double x) {
  double t = (x - a) / a;
  return (t < -0.5 ? log(x / a) : log1p(t)) - t;
}

DF_NO_INLINE double df_log_poisson(double k, double rate) {
  if (k < ASYMPTOTIC) return k * log(rate) - rate - df_lgamma(k + 1);
  double stirling = 0;
  DF_AS_WRITTEN
  for (int j = 2 * TERMS; j > 0; j -= 2) {
    stirling = stirling / (k * k) + bernoulli[j / 2 - 1] / (j * (j - 1));
  }
  return k * log_gap(k, rate) - log(2 * DF_PI * k) / 2 - stirling / k;
}

typedef struct incomplete {
  double lower, upper;
  double by_a, sample_by_a;
} incomplete;

// Near x = a, the series and the fraction need more terms the larger a is. This is the start of
// Temme's uniform expansion (1979), and of that of the quantile.
static incomplete gamma_of_large_shape(double a, double x) {
  double t = (x - a) / a, gap = log_gap(a, x), eta = copysign(sqrt(fabs(2 * gap)), t);
  double c0 = -1.0 / 3 + eta * (1.0 / 12 + eta * (-2.0 / 135 + eta * (1.0 / 864 + eta / 2835)));
  double c1 = -1.0 / 540 - eta / 288;
  double rest = exp(a * gap) / sqrt(2 * DF_PI * a) * (c0 + c1 / a), z = eta * sqrt(a / 2);
  return (incomplete){.lower = erfc(-z) / 2 - rest,
                      .upper = erfc(z) / 2 + rest,
                      .sample_by_a = (t == 0 ? 1 : (1 + t) * log1p(t) / t) + (2 + t) / (12 * a)};
}

// P = weight (1 + x / (a + 1) + x^2 / ((a + 1) (a + 2)) + ...)
static incomplete gamma_by_series(double a, double x, double weight) {
  double term = 1, sum = 1, sum_by_a = 0, harmonic = 0;
  for (int n = 1; term > sum * (DBL_EPSILON / 4); n++) {
    term *= x / (a + n);
    harmonic += 1 / (a + n);
    sum += term;
    sum_by_a -= term * harmonic;
  }
  return (incomplete){.lower = weight * sum,
                      .upper = 1 - weight * sum,
                      .sample_by_a = x / a * ((df_digamma(a + 1) - log(x)) * sum - sum_by_a)};
}

// 1 - P = a weight / (x + 1 - a + 1 (a - 1) / (x + 3 - a + 2 (a - 2) / ...)), by Lentz's method.
// `c_by_a`, `d_by_a` and `by_a` are the derivatives of logarithms.
static incomplete gamma_by_fraction(double a, double x, double weight) {
  double b = x - a + 1, c = INFINITY, d = 1 / b, c_by_a = 0, d_by_a = d;
  double fraction = d, by_a = d;
  for (int i = 1; i < 1000; i++) {
    double numerator = i * (a - i);
    b += 2;
    double next_d = 1 / (b + numerator * d), next_c = b + numerator / c;
    d_by_a = (1 - (i + numerator * d_by_a) * d) * next_d;
    c_by_a = ((i - numerator * c_by_a) / c - 1) / next_c;
    c = next_c;
    d = next_d;
    fraction *= c * d;
    by_a += c_by_a + d_by_a;
    if (fabs(c * d - 1) + fabs(c_by_a + d_by_a) <= 2 * DBL_EPSILON) break;
  }
  return (incomplete){.lower = 1 - a * weight * fraction,
                      .upper = a * weight * fraction,
                      .sample_by_a = x * fraction * (log(x) - df_digamma(a) + by_a)};
}

DF_NO_INLINE static incomplete incomplete_gamma(double a, double x) {
  if (!(a > 0 && x >= 0)) return (incomplete){NAN, NAN, NAN, NAN};
  if (x == 0 || a == INFINITY) return (incomplete){.upper = 1};
  if (x == INFINITY) return (incomplete){.lower = 1, .sample_by_a = INFINITY};
  double weight = exp(df_log_poisson(a, x));
  incomplete p = a > 1e5 && fabs(x - a) < a / 5 ? gamma_of_large_shape(a, x)
                 : x < a + 1                    ? gamma_by_series(a, x, weight)
                                                : gamma_by_fraction(a, x, weight);
  p.by_a = -p.sample_by_a / x * a * weight;
  return p;
}

double df_igamma(double a, double x) { return incomplete_gamma(a, x).lower; }
double df_igammac(double a, double x) { return incomplete_gamma(a, x).upper; }
double df_igamma_by_a(double a, double x) { return incomplete_gamma(a, x).by_a; }
double df_gamma_sample_by_a(double a, double x) { return incomplete_gamma(a, x).sample_by_a; }

// The continued fraction (DLMF 8.17.22) converges quickly below the mean. `y` is 1 - x.
DF_NO_INLINE static double beta_below_mean(double a, double b, double x, double y) {
  double n = a + b, c = 1, d = 0, fraction = 1;
  for (int i = 1; i < 200000; i++) {
    double m = floor(i / 2.0);
    double numerator = (i % 2 ? -(a + m) * (n + m) : m * (b - m)) * x / ((a + (i - 1)) * (a + i));
    d = 1 / (1 + numerator * d);
    c = 1 + numerator / c;
    fraction *= c * d;
    if (i % 2 == 0 || fabs(c * d - 1) > 2 * DBL_EPSILON) continue;
    double log_weight = df_log_poisson(a, n * x) + df_log_poisson(b, n * y) - df_log_poisson(n, n);
    return exp(log_weight) * b / n / fraction;
  }
  return NAN;
}

double df_betainc(double a, double b, double x) {
  if (!(a > 0 && b > 0 && a + b < INFINITY && x >= 0 && x <= 1)) return NAN;
  if (x == 0 || x == 1) return x;
  return x < (a + 1) / (a + b + 2) ? beta_below_mean(a, b, x, 1 - x)
                                   : 1 - beta_below_mean(b, a, 1 - x, x);
}

// The x at which erf is `y` and erfc is `rest`; the smaller of the two has all its digits.
// Winitzki's estimate is within 0.4%, and Halley's method triples the digits at each step.
DF_NO_INLINE static double inverse_erf(double y, double rest) {
  if (rest <= 0) return rest == 0 ? INFINITY : NAN;
  double logarithm = log(rest * (1 + y)), t = 4.33 + logarithm / 2;
  double x = y < 0.01 ? 0 : sqrt(sqrt(t * t - 6.8 * logarithm) - t);
  DF_AS_WRITTEN
  for (int i = 0; i < 8; i++) {
    double newton = (y < rest ? erf(x) - y : rest - erfc(x)) / exp(-x * x) * (sqrt(DF_PI) / 2);
    x -= newton / (1 + x * newton);
    if (!(fabs(newton) > 1e-7 * x)) break;
  }
  return x;
}

double df_erfinv(double y) { return copysign(inverse_erf(fabs(y), 1 - fabs(y)), y); }

double df_ndtri(double p) {
  double y = 2 * p - 1;
  return copysign(sqrt(2) * inverse_erf(fabs(y), 2 * (y < 0 ? p : 1 - p)), y);
}

// By the power series, or from 20 on by Hankel's expansion, whose least term is below e^-2x.
DF_NO_INLINE static double scaled_bessel(int order, double x) {
  bool is_small = x < 20;
  double term = is_small ? exp(-x) * (order ? x / 2 : 1) : 1 / sqrt(2 * DF_PI) / sqrt(x);
  double sum = term;
  for (int k = 1; fabs(term) > sum * (DBL_EPSILON / 4); k++) {
    term *= is_small ? x * x / (4 * k * (k + order))
                     : ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k * x);
    sum += term;
  }
  return sum;
}

double df_bessel_i0e(double x) { return scaled_bessel(0, fabs(x)); }
double df_bessel_i1e(double x) { return copysign(scaled_bessel(1, fabs(x)), x); }
