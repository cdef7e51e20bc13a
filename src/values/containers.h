// ONNX's sequences and optionals as plain arrays, for a .npz file.
#pragma once

#include "runtime/codecs/npy.h"

// Fills the empty `out`. The items of a sequence `name` become `name/0`, `name/1` and so on, and an empty one an array
// of no rows. An optional becomes what it holds, or is left out.
MUST_USE gdbg_status *containers_spread(const struct named_tensors *values, struct named_tensors *out);
