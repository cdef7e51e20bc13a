// Writes a model's graph as a TensorBoard log.
#pragma once

#include "runtime/graph/model.h"

// Adds an events file to `folder`, which is made if need be, and appends the file's path to `path`.
MUST_USE gdbg_status *events_export(const struct model *model, const char *folder, struct text *path);
