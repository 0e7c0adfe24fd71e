// Reading floats. The C library's strtod would add 7 KB of 128-bit arithmetic to the gzipped
// package.
#ifndef DF_BASE_PARSE_FLOAT_H
#define DF_BASE_PARSE_FLOAT_H

#include <stdbool.h>

// Reads the number at `*text`, and moves that past it: decimal, hexadecimal, "inf", "infinity" or
// "nan", with an optional sign. It is correctly rounded, to float32 if `single`. If there is no
// number, `*text` stays.
double df_parse_float(const char **text, bool single);

#endif
