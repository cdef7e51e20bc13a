// Writes the mixed model that `gdbg precision` has verified. It has the inputs and outputs of the original.
#pragma once

#include "src/precision/precision.h"

enum mixed_format {
    MIXED_ONNX,
    MIXED_GRAPH_DEF,
    MIXED_SAVED_MODEL, // for what has signatures or a checkpoint: a folder, whose init op sets the variables
};
enum mixed_format mixed_format_of(const struct model *model);

// Fails if writing to `path` is sure to.
MUST_USE gdbg_status *mixed_file_check(const struct debugger *debugger, enum dtype dtype, const char *path);
MUST_USE gdbg_status *mixed_file_write(const struct precision *precision, const char *path);
