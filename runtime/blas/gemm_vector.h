// Our own float32 product. Unlike OpenBLAS it reads the left operand where it lies, even an indexed one,
// which suits the thin products and the convolutions of neural networks.
#pragma once

#include "runtime/blas/gemm.h"

struct gemm_kernel {
    // How many floats of work space `multiply` needs for products no larger than `largest`.
    size_t (*space)(const struct gemm *largest);
    void (*multiply)(const struct gemm *gemm, float *space);
    // Whether `multiply` reads this transposed `b` where it lies.
    bool (*suits_dots)(const struct gemm *gemm);
};

// Those that this CPU can run, the fastest first; NULL past the last.
const struct gemm_kernel *gemm_usable_kernel(size_t index);

extern const struct gemm_kernel gemm_kernel_avx2, gemm_kernel_avx512;
