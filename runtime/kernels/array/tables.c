#include "runtime/kernels/registry.h"

extern const struct kernel_def array_block_kernels[], array_diagonal_kernels[], array_fake_quant_kernels[],
    array_fill_kernels[], array_gather_kernels[], array_join_kernels[], array_pad_kernels[], array_partition_kernels[],
    array_quantize_kernels[], array_rearrange_kernels[], array_scatter_kernels[], array_search_kernels[],
    array_set_kernels[], array_shape_kernels[], array_sparse_kernels[], array_slice_kernels[], array_unique_kernels[],
    array_ragged_kernels[], array_sparse_arrange_kernels[], array_sparse_math_kernels[], array_round_trip_kernels_f32[],
    array_round_trip_kernels_f64[];

const struct kernel_def *const array_tables[] = {
    array_block_kernels,
    array_diagonal_kernels,
    array_fake_quant_kernels,
    array_fill_kernels,
    array_gather_kernels,
    array_join_kernels,
    array_pad_kernels,
    array_partition_kernels,
    array_quantize_kernels,
    array_rearrange_kernels,
    array_scatter_kernels,
    array_search_kernels,
    array_set_kernels,
    array_shape_kernels,
    array_ragged_kernels,
    array_sparse_kernels,
    array_sparse_arrange_kernels,
    array_sparse_math_kernels,
    array_slice_kernels,
    array_unique_kernels,
    array_round_trip_kernels_f32,
    array_round_trip_kernels_f64,
    NULL,
};
