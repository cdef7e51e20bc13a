// The names of checkpoints' files. Paths are made in `arena`.
#pragma once

#include "base/path.h"

// These return NULL without memory.
MUST_USE const char *checkpoint_index_path(struct arena *arena, const char *prefix);
MUST_USE const char *checkpoint_shard_path(struct arena *arena, const char *prefix, int shard, int shard_count);

struct checkpoint_files {
    bool is_bundle;
    struct path_list tables; // a bundle's index, or the shards of the older kind; none if there is no such checkpoint
};
MUST_USE gdbg_status *checkpoint_list_tables(struct arena *arena, const char *prefix, struct checkpoint_files *out);

// All that restoring may read: the tables and the data files, or else the index that is missing.
MUST_USE gdbg_status *checkpoint_list_parts(struct arena *arena, const char *prefix, struct path_list *out);

// Whether the path is named as a bundle's index or data file is.
bool checkpoint_names_part(const char *path);

// The prefix of the checkpoint that `path` stands for, or NULL. The path may be a prefix, any file of a checkpoint, its
// .meta, a SavedModel, or a folder of checkpoints or its `checkpoint` file, which stand for the latest.
MUST_USE gdbg_status *checkpoint_locate(struct arena *arena, const char *path, const char **prefix);
