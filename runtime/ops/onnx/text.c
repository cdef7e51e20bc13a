// Text.
#include "runtime/ops/onnx/families.h"

static const struct op_traits lines[] = {
    {"StringConcat", FAMILY_ELEMENTWISE},
};

const struct traits_table onnx_text_traits = {lines, ARRAY_SIZE(lines)};
