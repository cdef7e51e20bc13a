// Products, convolutions, pooling, normalisation and losses: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X) \
    X(onnx_causal_conv_kernels) X(onnx_col2im_kernels) X(onnx_deform_conv_kernels_f32) X(onnx_deform_conv_kernels_f64) \
    X(onnx_conv_kernels) X(onnx_dropout_kernels) X(onnx_einsum_kernels) X(onnx_matmul_kernels) \
    X(onnx_norm_kernels_f32) X(onnx_norm_kernels_f64) X(onnx_normalise_kernels) X(onnx_pooling_kernels) \
    X(onnx_softmax_kernels)

DEFINE_TABLE_LIST(onnx_nn_tables, TABLES)
// clang-format on
