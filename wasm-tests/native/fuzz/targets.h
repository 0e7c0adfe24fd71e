// Fuzz targets: each reads its decisions from arbitrary bytes, and aborts if the core breaks a
// promise. It gives true if the input got all the way, which a short seeded run can count.
#ifndef DF_TESTS_FUZZ_TARGETS_H
#define DF_TESTS_FUZZ_TARGETS_H

#include "graph/builder.h"

// Borrows the bytes. Past their end it reads zeros.
typedef struct fuzz_input {
  const uint8_t *next;
  const uint8_t *end;
} fuzz_input;

// A number below `bound`, which is at most 65536.
int fuzz_below(fuzz_input *in, int bound);
// Mostly small, and now and then at an edge of int32 or int64.
int64_t fuzz_integer(fuzz_input *in);
df_dtype fuzz_dtype(fuzz_input *in, df_dtypes allowed);
df_spec fuzz_shape(fuzz_input *in, df_dtype dtype);
// A spec that `spec` fits.
df_spec fuzz_blur(fuzz_input *in, const df_spec *spec);
// New references, or NULL. A size that `spec` leaves open is chosen.
df_tensor *fuzz_tensor(fuzz_input *in, const df_spec *spec);
df_string *fuzz_string(fuzz_input *in);

bool fuzz_graph(fuzz_input *in);
bool fuzz_vocabulary(fuzz_input *in);

// Runs a target under a small memory limit, at times with a failing allocation, and aborts on a
// leak.
bool fuzz_checked(bool (*target)(fuzz_input *), const uint8_t *data, size_t size);

_Noreturn void fuzz_fail(const char *what);

#endif
