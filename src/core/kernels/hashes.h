// TensorFlow's other hashes of strings, beside that of fingerprint.h. Trained models depend on
// their every bit, so they can never change.
#ifndef DF_KERNELS_HASHES_H
#define DF_KERNELS_HASHES_H

#include <stddef.h>
#include <stdint.h>

// Austin Appleby's MurmurHash64A.
uint64_t df_murmur64(uint64_t seed, const char *bytes, size_t length);
// SipHash-2-4, by Jean-Philippe Aumasson and Daniel Bernstein.
uint64_t df_siphash(const uint64_t key[2], const char *bytes, size_t length);

#endif
