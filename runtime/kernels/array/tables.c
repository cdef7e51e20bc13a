#include "runtime/kernels/registry.h"

extern const struct kernel_def array_fill_kernels[], array_gather_kernels[], array_join_kernels[], array_pad_kernels[],
    array_partition_kernels[], array_rearrange_kernels[], array_scatter_kernels[], array_shape_kernels[],
    array_slice_kernels[];

const struct kernel_def *const array_tables[] = {
    array_fill_kernels,      array_gather_kernels,  array_join_kernels,  array_pad_kernels,   array_partition_kernels,
    array_rearrange_kernels, array_scatter_kernels, array_shape_kernels, array_slice_kernels, NULL,
};
