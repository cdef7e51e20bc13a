#include "runtime/kernels/reduce/kernels.h"
#include "runtime/kernels/registry.h"

const struct kernel_def *const reduce_tables[] = {
    bool_reduction_kernels, range_kernels,      top_k_kernels,       reduce_kernels_f32,
    reduce_kernels_f64,     reduce_kernels_c64, reduce_kernels_c128, reduce_kernels_i32,
    reduce_kernels_i64,     reduce_kernels_u8,  reduce_kernels_u64,  NULL,
};
