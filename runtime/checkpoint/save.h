// Saves a model's variables without running any of its ops.
#pragma once

#include "runtime/graph/model.h"
#include "runtime/state/store.h"

// Writes the initialised variables as a bundle, under the keys that the model's own saver restores, else under their
// nodes' names, and that saver's mutable tables. Whatever else that saver reads is copied from the checkpoint that the
// model was restored from. No file is replaced unless all are written.
MUST_USE gdbg_status *checkpoint_save_variables(const struct model *model, struct store *store, const char *prefix,
                                                size_t *saved_count);
