// ONNX Runtime's own ops, of the domain com.microsoft: the tables of this folder.
#include "runtime/kernels/tables.h"

// clang-format off
#define TABLES(X) \
    X(microsoft_attention_kernels) X(microsoft_embed_norm_kernels) X(microsoft_fused_kernels) \
    X(microsoft_gather_blocks_kernels) X(microsoft_gelu_kernels_f32) X(microsoft_gelu_kernels_f64) \
    X(microsoft_group_query_kernels) X(microsoft_integer_product_kernels) X(microsoft_n_bits_kernels) \
    X(microsoft_qlinear_kernels) X(microsoft_skip_norm_kernels)

DEFINE_TABLE_LIST(onnx_contrib_tables, TABLES)
// clang-format on
