// From a folder or a checkpoint to the file that holds the graph. Paths are made in `arena`.
#pragma once

#include "base/arena.h"

struct model_files {
    const char *graph;
    const char *checkpoint; // a prefix, or NULL
};

// Looks for a SavedModel, then the latest checkpoint and a graph for it, then a log with a graph; failing those, in the
// folders inside, from the last name to the first.
MUST_USE gdbg_status *locate_in_folder(struct arena *arena, const char *folder, struct model_files *out);

// `path` is anything that checkpoint_locate takes.
MUST_USE gdbg_status *locate_from_checkpoint(struct arena *arena, const char *path, struct model_files *out);

// The checkpoint that goes with a .meta file, or NULL: the one of the same name, or else its folder's latest, if that
// differs only in its step.
MUST_USE gdbg_status *locate_checkpoint_of_meta(struct arena *arena, const char *path, const char **prefix);
