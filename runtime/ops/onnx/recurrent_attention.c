// Recurrent layers and attention.
#include "runtime/ops/onnx/families.h"

static const struct op_traits lines[] = {
    {"Attention", FAMILY_OTHER},       {"GRU", FAMILY_OTHER}, {"LSTM", FAMILY_OTHER},
    {"LinearAttention", FAMILY_OTHER}, {"RNN", FAMILY_OTHER}, {"RotaryEmbedding", FAMILY_OTHER},
};

const struct traits_table onnx_recurrent_attention_traits = {lines, ARRAY_SIZE(lines)};
