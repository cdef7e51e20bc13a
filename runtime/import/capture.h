// Reads a capture (docs/captures.md). model_load does so by itself. Every error names the file at fault.
#pragma once

#include "runtime/codecs/npy.h"
#include "runtime/graph/capture.h"

// The folder of the capture that `path` is, or is the index of. NULL if it is neither.
MUST_USE gdbg_status *capture_locate(struct arena *arena, const char *path, const char **folder);
// The same among the folders in `path`. Fails if several are captures.
MUST_USE gdbg_status *capture_locate_within(struct arena *arena, const char *path, const char **folder);

// The path of a capture's model.
MUST_USE gdbg_status *capture_model_path(struct arena *arena, const char *folder, const char **out);

// Gives the capture's model, or a rewritten one with the same names, the rest: `capture`, the variables, the startup
// runs, a signature with the keys, and the notes as notices.
MUST_USE gdbg_status *capture_import(struct model *model, const char *folder);

// Appends the file's arrays, in the order of its keys. Fails if it has changed since the capture was opened.
MUST_USE gdbg_status *capture_file_read(const struct capture_file *file, struct named_tensors *out);

// The variable that an array of a state file is for, and its value in that variable's dtype.
MUST_USE gdbg_status *capture_variable(const struct model *model, const struct named_tensor *array,
                                       struct stored_variable *out);
