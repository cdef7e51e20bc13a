// Recurrent layers and attention.
#include "runtime/ops/onnx/families.h"

static const struct op_traits lines[] = {
    {"LSTM", FAMILY_OTHER},
};

const struct traits_table onnx_recurrent_attention_traits = {lines, ARRAY_SIZE(lines)};
