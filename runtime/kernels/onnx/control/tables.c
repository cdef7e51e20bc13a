// Control flow, sequences and optionals: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X) \
    X(onnx_flex_attention_kernels) X(onnx_loop_kernels) X(onnx_optional_kernels) X(onnx_scan_kernels) \
    X(onnx_sequence_kernels) X(onnx_sequence_map_kernels)

DEFINE_TABLE_LIST(onnx_control_tables, TABLES)
// clang-format on
