#include "runtime/kernels/nn/tables.h"

#include "runtime/kernels/registry.h"

const struct kernel_def *const nn_tables[] = {
    matmul_kernels,
    einsum_kernels,
    conv_kernels,
    depthwise_kernels_f32,
    depthwise_kernels_f64,
    pooling_kernels_f32,
    pooling_kernels_f64,
    pooling_kernels_i32,
    pooling_kernels_i64,
    pooling_kernels_u64,
    batch_norm_kernels_f32,
    batch_norm_kernels_f64,
    lrn_kernels,
    lstm_kernels,
    softmax_kernels_f32,
    softmax_kernels_f64,
    ctc_loss_kernels,
    ctc_decoder_kernels,
    NULL,
};
