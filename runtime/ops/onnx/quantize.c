// Quantisation and integer products.
#include "runtime/ops/onnx/families.h"

static const struct op_traits lines[] = {
    {"DynamicQuantizeLinear", FAMILY_OTHER},
};

const struct traits_table onnx_quantize_traits = {lines, ARRAY_SIZE(lines)};
