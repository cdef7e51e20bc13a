// The tables of the matrix products and the neural network ops.
#pragma once

#include "runtime/kernels/kernel.h"

// The rows of an op that takes each dtype of runtime/blas.
// clang-format off
#define PRODUCT_ROWS(op, ...)                                                                      \
    {op, DT_FLOAT32, __VA_ARGS__}, {op, DT_FLOAT64, __VA_ARGS__}, {op, DT_COMPLEX64, __VA_ARGS__}, \
    {op, DT_COMPLEX128, __VA_ARGS__}, {op, DT_INT32, __VA_ARGS__}, {op, DT_INT64, __VA_ARGS__},    \
    {op, DT_UINT64, __VA_ARGS__}
// clang-format on

extern const struct kernel_def matmul_kernels[], einsum_kernels[], conv_kernels[], lrn_kernels[], lstm_kernels[],
    ctc_loss_kernels[], ctc_decoder_kernels[];
extern const struct kernel_def depthwise_kernels_f32[], depthwise_kernels_f64[];
extern const struct kernel_def pooling_kernels_f32[], pooling_kernels_f64[], pooling_kernels_i32[],
    pooling_kernels_i64[], pooling_kernels_u64[];
extern const struct kernel_def batch_norm_kernels_f32[], batch_norm_kernels_f64[];
extern const struct kernel_def softmax_kernels_f32[], softmax_kernels_f64[];
