// Shapes, moving data, and random numbers: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X) \
    X(onnx_fill_kernels) X(onnx_gather_kernels) X(onnx_pad_kernels) X(onnx_part_kernels) X(onnx_random_kernels) \
    X(onnx_rearrange_kernels) X(onnx_scatter_kernels) X(onnx_shape_kernels)

DEFINE_TABLE_LIST(onnx_shapes_tables, TABLES)
// clang-format on
