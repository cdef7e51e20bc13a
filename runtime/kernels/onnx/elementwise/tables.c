// Elementwise maths, casts and constants: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X) \
    X(onnx_activation_kernels_f32) X(onnx_activation_kernels_f64) X(onnx_arithmetic_kernels_f32) \
    X(onnx_arithmetic_kernels_f64) X(onnx_arithmetic_kernels_i32) X(onnx_arithmetic_kernels_i64) \
    X(onnx_arithmetic_kernels_u64) X(onnx_borrowed_kernels) X(onnx_cast_kernels)

DEFINE_TABLE_LIST(onnx_elementwise_tables, TABLES)
// clang-format on
