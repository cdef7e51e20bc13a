// The folder that a writer's runs lie in: creating it and them, and removing exactly what was created.
#pragma once

#include "base/text.h"
#include "base/vec.h"
#include "runtime/threads/pool.h"

struct dump_root {
    char *path; // NULL while a default root has not been created
    bool is_default;
    const char *title;        // for messages
    struct thread_pool *pool; // for removing; may be NULL
    int descriptor;           // -1 until the first run
    VEC(size_t) created;      // the lengths of the prefixes of `path` that were made here, the shortest first
};

enum { RUN_NAME_SIZE = 48 };

// Checks that `path` is missing or an empty folder. NULL asks for a default root. Free the root even on failure.
MUST_USE gdbg_status *dump_root_init(struct dump_root *root, const char *path, struct thread_pool *pool);
// The same for a folder that is to hold something else, and which messages call `title`.
MUST_USE gdbg_status *dump_root_init_as(struct dump_root *root, const char *title, const char *path);
void dump_root_free(struct dump_root *root);

// Creates the folder, which the first run otherwise does.
MUST_USE gdbg_status *dump_root_create(struct dump_root *root);

// Creates a run's folder, and an index with no items. The caller closes both descriptors.
MUST_USE gdbg_status *dump_root_add_run(struct dump_root *root, const char *name, int *folder, int *index);

// Removes the files that the run's index names, and the folders that this empties.
void dump_root_remove_run(const struct dump_root *root, const char *name);
// Removes the root and the folders above it, as far as they were created here and are empty.
void dump_root_remove(const struct dump_root *root);
