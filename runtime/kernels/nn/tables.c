#include "runtime/kernels/nn/tables.h"

#include "runtime/kernels/registry.h"

const struct kernel_def *const nn_tables[] = {
    matmul_kernels,     einsum_kernels,      conv_kernels, pooling_kernels,
    batch_norm_kernels, lrn_kernels,         lstm_kernels, softmax_kernels,
    ctc_loss_kernels,   ctc_decoder_kernels, NULL,
};
