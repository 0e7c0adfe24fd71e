// FarmHash's Fingerprint64, the hash behind TensorFlow's string buckets. Trained models depend on
// its every bit, so it can never change.
#ifndef DF_KERNELS_FINGERPRINT_H
#define DF_KERNELS_FINGERPRINT_H

#include <stddef.h>
#include <stdint.h>

uint64_t df_fingerprint64(const char *bytes, size_t length);

#endif
