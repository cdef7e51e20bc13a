// Quantisation and integer products.
#include "runtime/ops/onnx/families.h"

static const struct op_traits lines[] = {
    {"ConvInteger", FAMILY_OTHER},    {"DequantizeLinear", FAMILY_OTHER}, {"DynamicQuantizeLinear", FAMILY_OTHER},
    {"MatMulInteger", FAMILY_OTHER},  {"QLinearConv", FAMILY_OTHER},      {"QLinearMatMul", FAMILY_OTHER},
    {"QuantizeLinear", FAMILY_OTHER},
};

const struct traits_table onnx_quantize_traits = {lines, ARRAY_SIZE(lines)};
