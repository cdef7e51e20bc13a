// Products, convolutions, pooling, normalisation and losses: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X) \
    X(onnx_matmul_kernels)

DEFINE_TABLE_LIST(onnx_nn_tables, TABLES)
// clang-format on
