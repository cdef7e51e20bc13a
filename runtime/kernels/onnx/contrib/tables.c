// ONNX Runtime's own ops, of the domain com.microsoft: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X)

DEFINE_TABLE_LIST(onnx_contrib_tables, TABLES)
// clang-format on
