// The files that a session reads, kept so that none of its outputs replaces one.
#pragma once

#include "base/vec.h"

enum input_role {
    INPUT_MODEL = 1,
    INPUT_CHECKPOINT = 2,
    INPUT_FEED = 4,
    INPUT_NAMED = 8, // by a feed, which may be a path for the graph to read or to write
    INPUT_SCRIPT = 16,
    INPUT_ANY = 31,
};

struct input_file {
    char *path; // absolute, with no symbolic links
    enum input_role role;
};

// A zeroed one is empty.
struct input_files {
    VEC(struct input_file) list;
};

// Does nothing unless `path` leads to a regular file.
MUST_USE gdbg_status *input_files_add(struct input_files *files, const char *path, enum input_role role);
MUST_USE gdbg_status *input_files_add_all(struct input_files *files, const struct input_files *others);

// Whether `path` is a file with one of the `roles`, by any spelling or link.
bool input_files_include(const struct input_files *files, const char *path, unsigned roles);
// Fails if it is.
MUST_USE gdbg_status *input_files_guard(const struct input_files *files, const char *path, unsigned roles);

void input_files_free(struct input_files *files);
