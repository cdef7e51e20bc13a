// Products, convolutions, pooling, normalisation and losses.
#include "runtime/ops/onnx/families.h"

static const struct op_traits lines[] = {
    {"MatMul", FAMILY_PRODUCT, MATH_MATMUL},
};

const struct traits_table onnx_nn_traits = {lines, ARRAY_SIZE(lines)};
