// Control flow, sequences and optionals.
#include "runtime/ops/onnx/families.h"

static const struct op_traits lines[] = {
    {"SequenceLength", FAMILY_OTHER},
};

const struct traits_table onnx_control_traits = {lines, ARRAY_SIZE(lines)};
