// Signals and images.
#include "runtime/ops/onnx/families.h"

static const struct op_traits lines[] = {
    {"DFT", FAMILY_OTHER},
};

const struct traits_table onnx_signal_image_traits = {lines, ARRAY_SIZE(lines)};
