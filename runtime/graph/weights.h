// Files beside a model whose bytes its constants show without a copy.
#pragma once

#include "base/file.h"
#include "runtime/graph/model.h"
#include "runtime/tensor/object.h"

// It stays open while the model or any tensor_over it lasts.
struct weights_file {
    struct object object;
    struct mapped_file *file;
};

// The model keeps it, and counts it among the files that it was loaded from.
MUST_USE gdbg_status *model_open_weights(struct model *model, const char *path, struct weights_file **out);

// Returns `outcome`, the result of using the model's constants, unless one of the files has changed since it was
// opened: then an error that says so takes its place.
MUST_USE gdbg_status *model_check_weights(const struct model *model, gdbg_status *outcome);
