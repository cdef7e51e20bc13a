#include "runtime/kernels/linalg/tables.h"

#include "runtime/kernels/registry.h"

const struct kernel_def *const linalg_tables[] = {
    factor_kernels,
    decomposition_kernels,
    fft_kernels,
    audio_kernels,
    sparse_product_kernels_f32,
    sparse_product_kernels_f64,
    sparse_product_kernels_c64,
    sparse_product_kernels_c128,
    sparse_product_kernels_i32,
    NULL,
};
