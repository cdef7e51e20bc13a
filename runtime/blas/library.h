// OpenBLAS, which is loaded on first use: linked in, it would start threads of its own before `main`.
#pragma once

#include "base/status.h"

// Cast this to the function's real type.
typedef void blas_function(void);

// Finds a BLAS or LAPACK function ("cblas_dgemm", "dgesdd_"), or says why it cannot. The function computes on the
// calling thread alone, takes 32-bit sizes, may be called from many threads at once, and stays valid for good.
// Once the library is loaded, a look-up costs about a microsecond.
MUST_USE gdbg_status *blas_lookup(const char *name, blas_function **out);
