#pragma once

#include "runtime/kernels/kernel.h"

extern const struct kernel_def factor_kernels[], decomposition_kernels[], fft_kernels[], audio_kernels[];
extern const struct kernel_def sparse_product_kernels_f32[], sparse_product_kernels_f64[], sparse_product_kernels_c64[],
    sparse_product_kernels_c128[], sparse_product_kernels_i32[];
