// Our own float32 product. Unlike OpenBLAS it reads the left operand where it lies and takes it gathered a few rows at
// a time, which suits the thin products and the convolutions of neural networks.
#pragma once

#include "runtime/blas/gemm.h"

bool gemm_avx2_is_usable(void);

// How many floats of work space gemm_avx2 needs for products no larger than `largest`.
size_t gemm_avx2_space(const struct gemm *largest);

void gemm_avx2(const struct gemm *gemm, float *space);
