// Text: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X) \
    X(onnx_ngram_kernels) X(onnx_string_kernels)

DEFINE_TABLE_LIST(onnx_text_tables, TABLES)
// clang-format on
