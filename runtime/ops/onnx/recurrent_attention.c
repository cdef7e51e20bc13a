// Recurrent layers and attention.
#include "runtime/ops/onnx/families.h"

static const struct op_traits lines[] = {
    {"Attention", FAMILY_OTHER},
    {"GRU", FAMILY_OTHER, .flags = OP_IS_LAYER},
    {"LSTM", FAMILY_OTHER, .flags = OP_IS_LAYER},
    {"LinearAttention", FAMILY_OTHER},
    {"RNN", FAMILY_OTHER, .flags = OP_IS_LAYER},
    {"RotaryEmbedding", FAMILY_OTHER},
};

const struct traits_table onnx_recurrent_attention_traits = {lines, ARRAY_SIZE(lines)};
