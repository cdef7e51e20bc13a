// Reductions, running sums and sorting: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X) \
    X(onnx_ranking_kernels) X(onnx_ranking_kernels_f32) X(onnx_ranking_kernels_f64) X(onnx_reduction_kernels) \
    X(onnx_unique_kernels)

DEFINE_TABLE_LIST(onnx_reduce_tables, TABLES)
// clang-format on
