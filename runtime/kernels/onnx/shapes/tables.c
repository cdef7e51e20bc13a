// Shapes, and moving data: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X) \
    X(onnx_shape_kernels)

DEFINE_TABLE_LIST(onnx_shapes_tables, TABLES)
// clang-format on
