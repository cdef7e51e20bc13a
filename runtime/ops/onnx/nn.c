// Products, convolutions, pooling, normalisation and losses.
#include "runtime/ops/onnx/families.h"

static const struct op_axes transposable = {.transposes = {"transA", "transB"}};
static const struct op_axes by_equation = {.equation = "equation"};
static const struct op_axes along_axis = {.attr = "axis"};
static const struct op_axes along_axes = {.attr = "axes"};
static const struct op_axes channels_first = {.channels = CHANNELS_FIRST};
static const struct op_axes all_but_channels = {.usual = AXES_ALL_BUT_CHANNELS, .channels = CHANNELS_FIRST};
static const struct op_axes convolution = {.channels = CHANNELS_FIRST, .filter_in = 1, .filter_out = 0};

static const struct op_traits lines[] = {
    {"AveragePool", FAMILY_OTHER, MATH_AVERAGE_POOL, .axes = &channels_first},
    {"BatchNormalization", FAMILY_PRODUCT, MATH_BATCH_NORM, .axes = &all_but_channels},
    {"CausalConvWithState", FAMILY_OTHER, .axes = &channels_first},
    {"Col2Im", FAMILY_OTHER},
    {"Conv", FAMILY_OTHER, MATH_CONVOLUTION, .axes = &convolution},
    {"ConvTranspose", FAMILY_OTHER, .flags = OP_IS_LAYER, .axes = &channels_first},
    {"DeformConv", FAMILY_OTHER, .flags = OP_IS_LAYER, .axes = &channels_first},
    {"Dropout", FAMILY_ELEMENTWISE, .flags = OP_RANDOM, .effects = EFFECT_CHANGES_STATE},
    {"Dropout", FAMILY_ELEMENTWISE, .since = 7},
    {"Dropout", FAMILY_ELEMENTWISE, .flags = OP_RANDOM, .effects = EFFECT_CHANGES_STATE, .since = 12},
    {"Einsum", FAMILY_OTHER, MATH_EINSUM, .axes = &by_equation},
    {"Gemm", FAMILY_OTHER, MATH_MATMUL, OP_MATRICES_ONLY, .axes = &transposable},
    {"GlobalAveragePool", FAMILY_PRODUCT, MATH_AVERAGE_POOL, .axes = &channels_first},
    {"GlobalLpPool", FAMILY_PRODUCT, .axes = &channels_first},
    {"GlobalMaxPool", FAMILY_OTHER, MATH_MAX_POOL, .axes = &channels_first},
    {"GroupNormalization", FAMILY_PRODUCT, .axes = &channels_first},
    {"InstanceNormalization", FAMILY_PRODUCT, .axes = &channels_first},
    {"LRN", FAMILY_OTHER, .axes = &channels_first},
    {"LayerNormalization", FAMILY_OTHER},
    {"LogSoftmax", FAMILY_PRODUCT, MATH_LOG_SOFTMAX},
    {"LogSoftmax", FAMILY_ROWS, MATH_LOG_SOFTMAX, .since = 13, .axes = &along_axis},
    {"LpNormalization", FAMILY_ROWS, .axes = &along_axis},
    {"LpPool", FAMILY_OTHER, .axes = &channels_first},
    {"MatMul", FAMILY_PRODUCT, MATH_MATMUL},
    {"MaxPool", FAMILY_OTHER, MATH_MAX_POOL, .axes = &channels_first},
    {"MaxUnpool", FAMILY_OTHER, .axes = &channels_first},
    {"MeanVarianceNormalization", FAMILY_PRODUCT, .axes = &along_axes},
    {"NegativeLogLikelihoodLoss", FAMILY_OTHER},
    {"RMSNormalization", FAMILY_PRODUCT},
    {"SimplifiedLayerNormalization", FAMILY_OTHER},
    {"Softmax", FAMILY_PRODUCT, MATH_SOFTMAX},
    {"Softmax", FAMILY_ROWS, MATH_SOFTMAX, .since = 13, .axes = &along_axis},
    {"SoftmaxCrossEntropyLoss", FAMILY_OTHER, MATH_CROSS_ENTROPY},
};

const struct traits_table onnx_nn_traits = {lines, ARRAY_SIZE(lines)};
