// Taking paths apart, and listing folders. The functions that return a path in `arena` return NULL without memory.
#pragma once

#include "base/arena.h"

// What follows the last slash.
const char *path_name(const char *path);
// What comes before it: "." if there is none.
MUST_USE const char *path_folder(struct arena *arena, const char *path);
MUST_USE const char *path_join(struct arena *arena, const char *folder, const char *name);

struct path_list {
    const char **items;
    size_t count;
};

// The paths of a folder's entries whose names match a shell pattern, in order, with runs of digits compared as numbers.
// A folder that does not exist has none.
MUST_USE gdbg_status *folder_list(struct arena *arena, const char *folder, const char *pattern, struct path_list *out);
