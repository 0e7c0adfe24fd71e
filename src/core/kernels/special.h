// Special functions that the C library lacks, in double precision. Each is pure, ends after a
// bounded number of steps, and gives NaN outside its domain.
#ifndef DF_KERNELS_SPECIAL_H
#define DF_KERNELS_SPECIAL_H

// log |Γ(x)|, its derivative, and the nth derivative of that.
double df_lgamma(double x);
double df_digamma(double x);
double df_polygamma(double n, double x);

// Hurwitz's zeta function: the sum of (q + k)^-s over k = 0, 1, ...
double df_zeta(double s, double q);

// log(rate^k e^-rate / Γ(k + 1)), without the cancellation of its terms where both are large.
double df_log_poisson(double k, double rate);

// The regularised incomplete gamma function P(a, x), which is the distribution function of a gamma
// variable of shape a; 1 - P; and the derivative of P by a.
double df_igamma(double a, double x);
double df_igammac(double a, double x);
double df_igamma_by_a(double a, double x);
// The derivative of x by a while P stays as it is: how a sample moves with its shape.
double df_gamma_sample_by_a(double a, double x);

// The regularised incomplete beta function. It is also NaN where it would take too many steps,
// which is near the mean if both a and b are above about 1e12.
double df_betainc(double a, double b, double x);

// The inverses of erf, and of the standard normal distribution function.
double df_erfinv(double y);
double df_ndtri(double p);

// The modified Bessel functions of the first kind, times e^-|x|.
double df_bessel_i0e(double x);
double df_bessel_i1e(double x);

#endif
