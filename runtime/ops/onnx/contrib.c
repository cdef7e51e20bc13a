// ONNX Runtime's own ops, of the domain com.microsoft.
#include "runtime/ops/onnx/families.h"

static const struct op_traits lines[] = {
    {"Gelu", FAMILY_ELEMENTWISE},
};

const struct traits_table onnx_contrib_traits = {lines, ARRAY_SIZE(lines)};
