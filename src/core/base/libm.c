// In WebAssembly, the elementary functions of doubles are those of JavaScript's Math: the C
// library's, with their tables, would add 18 KB to the gzipped package. Defining them here keeps
// the linker from taking those. The float32 kernels have SIMD functions of their own.
#include <math.h>

#ifdef __wasm__

#define FROM_MATH(name) __attribute__((import_module("Math"), import_name(#name)))

#define UNARY(name)                           \
  FROM_MATH(name) double js_##name(double x); \
  double(name)(double x) { return js_##name(x); }

UNARY(exp)
UNARY(expm1)
UNARY(log)
UNARY(log1p)
UNARY(sin)
UNARY(cos)
UNARY(tan)
UNARY(asin)
UNARY(acos)
UNARY(atan)
UNARY(sinh)
UNARY(cosh)
UNARY(tanh)
UNARY(asinh)
UNARY(acosh)
UNARY(atanh)

FROM_MATH(atan2) double js_atan2(double y, double x);
double atan2(double y, double x) { return js_atan2(y, x); }

// For these cases JavaScript gives NaN.
FROM_MATH(pow) double js_pow(double x, double y);
double pow(double x, double y) { return x == 1 || (x == -1 && isinf(y)) ? 1 : js_pow(x, y); }

#endif
