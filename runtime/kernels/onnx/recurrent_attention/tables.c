// Recurrent layers and attention: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X) \
    X(onnx_attention_kernels) X(onnx_linear_attention_kernels) X(onnx_recurrent_kernels) X(onnx_rotary_kernels)

DEFINE_TABLE_LIST(onnx_recurrent_attention_tables, TABLES)
// clang-format on
