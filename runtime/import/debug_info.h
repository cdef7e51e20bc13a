// GraphDebugInfo: the Python stacks that made a model's nodes.
#pragma once

#include "runtime/graph/model.h"

// Gives their stacks to the nodes that the model has so far. The model is of use without them, so damage is only a
// notice, which starts with `origin`.
MUST_USE gdbg_status *debug_info_import(struct model *model, struct bytes message, const char *origin);

// The same from a file, if it exists.
MUST_USE gdbg_status *debug_info_import_file(struct model *model, const char *path);
