// Signals and images.
#include "runtime/ops/onnx/families.h"

static const struct op_axes channels_first = {.channels = CHANNELS_FIRST};

static const struct op_traits lines[] = {
    {"AffineGrid", FAMILY_OTHER},
    {"BlackmanWindow", FAMILY_OTHER},
    {"DFT", FAMILY_OTHER},
    {"GridSample", FAMILY_OTHER, .axes = &channels_first},
    {"HammingWindow", FAMILY_OTHER},
    {"HannWindow", FAMILY_OTHER},
    {"ImageDecoder", FAMILY_OTHER, .purpose = PURPOSE_PARSE},
    {"MaxRoiPool", FAMILY_OTHER, .axes = &channels_first},
    {"MelWeightMatrix", FAMILY_OTHER},
    {"NonMaxSuppression", FAMILY_OTHER, .flags = OP_PICKS_POSITION},
    {"Resize", FAMILY_OTHER},
    {"RoiAlign", FAMILY_OTHER, .axes = &channels_first},
    {"STFT", FAMILY_OTHER},
    {"Upsample", FAMILY_OTHER},
};

const struct traits_table onnx_signal_image_traits = {lines, ARRAY_SIZE(lines)};
