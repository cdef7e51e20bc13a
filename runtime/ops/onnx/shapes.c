// Shapes, moving data, and random numbers.
#include "runtime/ops/onnx/families.h"

static const struct op_axes from_start = {.attr = "start"};
static const struct op_axes in_perm = {.attr = "perm"};

static const struct op_traits lines[] = {
    {"Bernoulli", FAMILY_OTHER, .flags = OP_RANDOM, .effects = EFFECT_CHANGES_STATE},
    {"CenterCropPad", FAMILY_MOVE},
    {"Compress", FAMILY_MOVE},
    {"Concat", FAMILY_MOVE, MATH_CONCAT},
    {"ConstantOfShape", FAMILY_OTHER, MATH_FILL, OP_TOLD_SHAPE, .shape_input = 0},
    {"DepthToSpace", FAMILY_MOVE},
    {"Expand", FAMILY_MOVE},
    {"EyeLike", FAMILY_OTHER, .flags = OP_IGNORES_VALUES},
    {"Flatten", FAMILY_MOVE, MATH_RESHAPE, OP_KEEPS_ORDER},
    {"Gather", FAMILY_MOVE, MATH_GATHER},
    {"GatherElements", FAMILY_MOVE},
    {"GatherND", FAMILY_MOVE},
    {"Multinomial", FAMILY_OTHER, .flags = OP_PICKS_POSITION | OP_RANDOM, .effects = EFFECT_CHANGES_STATE},
    {"NonZero", FAMILY_OTHER, .flags = OP_PICKS_POSITION},
    {"OneHot", FAMILY_OTHER, MATH_ONE_HOT},
    {"Pad", FAMILY_MOVE},
    {"RandomNormal", FAMILY_OTHER, .flags = OP_RANDOM, .effects = EFFECT_CHANGES_STATE},
    {"RandomNormalLike", FAMILY_OTHER, .flags = OP_IGNORES_VALUES | OP_RANDOM, .effects = EFFECT_CHANGES_STATE},
    {"RandomUniform", FAMILY_OTHER, .flags = OP_RANDOM, .effects = EFFECT_CHANGES_STATE},
    {"RandomUniformLike", FAMILY_OTHER, .flags = OP_IGNORES_VALUES | OP_RANDOM, .effects = EFFECT_CHANGES_STATE},
    {"Range", FAMILY_OTHER},
    {"Reshape", FAMILY_MOVE, MATH_RESHAPE, OP_KEEPS_ORDER},
    {"Reshape", FAMILY_MOVE, MATH_RESHAPE, OP_KEEPS_ORDER | OP_TOLD_SHAPE, .since = 5, .shape_input = 1},
    {"ReverseSequence", FAMILY_MOVE},
    {"Scatter", FAMILY_MOVE},
    {"ScatterElements", FAMILY_MOVE},
    {"ScatterElements", FAMILY_OTHER, .flags = OP_ACCUMULATES, .since = 16},
    {"ScatterND", FAMILY_MOVE},
    {"ScatterND", FAMILY_OTHER, .flags = OP_ACCUMULATES, .since = 16},
    {"Shape", FAMILY_OTHER, MATH_SHAPE},
    {"Shape", FAMILY_OTHER, MATH_SHAPE, .since = 15, .axes = &from_start},
    {"Size", FAMILY_OTHER, .flags = OP_IGNORES_VALUES},
    {"Slice", FAMILY_MOVE, MATH_SLICE},
    {"SpaceToDepth", FAMILY_MOVE},
    {"Split", FAMILY_MOVE},
    {"Squeeze", FAMILY_MOVE, MATH_UNIT_AXES, OP_KEEPS_ORDER},
    {"TensorScatter", FAMILY_MOVE},
    {"Tile", FAMILY_MOVE},
    {"Transpose", FAMILY_MOVE, MATH_TRANSPOSE, .axes = &in_perm},
    {"Trilu", FAMILY_MOVE},
    {"Unsqueeze", FAMILY_MOVE, MATH_UNIT_AXES, OP_KEEPS_ORDER},
};

const struct traits_table onnx_shapes_traits = {lines, ARRAY_SIZE(lines)};
