// Saves a model's variables without running any of its ops.
#pragma once

#include "runtime/graph/model.h"
#include "runtime/state/store.h"

// Writes the initialised variables as a bundle, under the keys that the model's own saver restores, else under their
// nodes' names, and that saver's mutable tables. Whatever else that saver reads is as it was restored. It refuses to
// replace a checkpoint that has something which the new one would lack.
MUST_USE gdbg_status *checkpoint_save_variables(const struct model *model, struct store *store, const char *prefix,
                                                size_t *saved_count);

// Fails if a bundle at `prefix` would replace one of the files. The checkpoint among them may be replaced as a whole.
MUST_USE gdbg_status *checkpoint_guard_inputs(const struct input_files *files, const char *prefix, unsigned roles);
