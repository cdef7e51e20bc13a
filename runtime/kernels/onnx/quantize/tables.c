// Quantisation and integer products: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X) X(onnx_integer_conv_kernels) X(onnx_integer_matmul_kernels) X(onnx_quantize_linear_kernels)

DEFINE_TABLE_LIST(onnx_quantize_tables, TABLES)
// clang-format on
