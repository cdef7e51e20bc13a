// Reductions, running sums and sorting.
#include "runtime/ops/onnx/families.h"

static const struct op_traits lines[] = {
    {"TopK", FAMILY_OTHER, MATH_TOP_K, OP_PICKS_POSITION},
};

const struct traits_table onnx_reduce_traits = {lines, ARRAY_SIZE(lines)};
