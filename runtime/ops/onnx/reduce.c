// Reductions, running sums and sorting.
#include "runtime/ops/onnx/families.h"

static const struct op_axes in_axis = {.attr = "axis"};
static const struct op_axes in_input_1 = {.input = 1};
static const struct op_axes listed_or_all = {.input = 1, .attr = "axes", .usual = AXES_ALL};

static const struct op_traits lines[] = {
    {"ArgMax", FAMILY_REDUCTION, MATH_ARGMAX, OP_PICKS_POSITION, .axes = &in_axis},
    {"ArgMin", FAMILY_REDUCTION, MATH_ARGMIN, OP_PICKS_POSITION, .axes = &in_axis},
    {"CumProd", FAMILY_OTHER, .flags = OP_ACCUMULATES, .axes = &in_input_1},
    {"CumSum", FAMILY_OTHER, MATH_RUNNING_SUM, .axes = &in_input_1},
    {"Det", FAMILY_OTHER},
    {"Hardmax", FAMILY_OTHER, .flags = OP_PICKS_POSITION},
    {"ReduceL1", FAMILY_REDUCTION, .flags = OP_ACCUMULATES, .axes = &listed_or_all},
    {"ReduceL2", FAMILY_REDUCTION, MATH_NORM, .axes = &listed_or_all},
    {"ReduceLogSum", FAMILY_REDUCTION, .axes = &listed_or_all},
    {"ReduceLogSumExp", FAMILY_REDUCTION, .axes = &listed_or_all},
    {"ReduceMax", FAMILY_REDUCTION, MATH_MAX, OP_SELECTS, .axes = &listed_or_all},
    {"ReduceMean", FAMILY_REDUCTION, MATH_MEAN, .axes = &listed_or_all},
    {"ReduceMin", FAMILY_REDUCTION, MATH_MIN, OP_SELECTS, .axes = &listed_or_all},
    {"ReduceProd", FAMILY_REDUCTION, MATH_PRODUCT, .axes = &listed_or_all},
    {"ReduceSum", FAMILY_REDUCTION, MATH_SUM, .axes = &listed_or_all},
    {"ReduceSumSquare", FAMILY_REDUCTION, .flags = OP_ACCUMULATES, .axes = &listed_or_all},
    {"TopK", FAMILY_ROWS, MATH_TOP_K, OP_SELECTS | OP_PICKS_POSITION, .axes = &in_axis},
    {"Unique", FAMILY_OTHER, .flags = OP_PICKS_POSITION},
};

const struct traits_table onnx_reduce_traits = {lines, ARRAY_SIZE(lines)};
