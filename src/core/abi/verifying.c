// Exports for the tests, which turn the verifier on; see graph/verify.h.
#include "abi/abi.h"
#include "graph/verify.h"

void DF_EXPORT(verifyGraphs)(void) { df_verifying = true; }

const char *DF_EXPORT(takeVerifierFault)(void) { return df_take_verifier_fault(); }
