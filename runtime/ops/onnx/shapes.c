// Shapes, and moving data.
#include "runtime/ops/onnx/families.h"

static const struct op_traits lines[] = {
    {"Reshape", FAMILY_MOVE, MATH_RESHAPE, OP_KEEPS_ORDER},
    {"Reshape", FAMILY_MOVE, MATH_RESHAPE, OP_KEEPS_ORDER | OP_TOLD_SHAPE, .since = 5, .shape_input = 1},
    {"Shape", FAMILY_OTHER, MATH_SHAPE},
};

const struct traits_table onnx_shapes_traits = {lines, ARRAY_SIZE(lines)};
