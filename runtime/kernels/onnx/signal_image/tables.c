// Signals and images: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X)

DEFINE_TABLE_LIST(onnx_signal_image_tables, TABLES)
// clang-format on
