// Reaches files below a folder without following any link. The folders on the way to the last file stay open, since
// the next one is usually near it.
#pragma once

#include "dumps/format/layout.h"

#include <limits.h>

// Start from `{base, mode}`.
struct folder_cursor {
    int base; // borrowed
    enum {
        CURSOR_CREATES, // the folders that are missing
        CURSOR_REMOVES, // the folders that it leaves, if they are empty
    } mode;
    int depth;
    struct cursor_level {
        int descriptor;
        char name[NAME_MAX + 1];
    } levels[MOST_NAME_PARTS];
};

// Gives the descriptor of the folder that holds `path`, good until the next call, and points `name` at the last part.
// On failure gives -1 and sets errno.
int folder_cursor_enter(struct folder_cursor *cursor, const char *path, const char **name);

// Leaves every folder.
void folder_cursor_free(struct folder_cursor *cursor);

// A descriptor for the *at() functions, or -1 if `name` is not a folder.
int folder_open_at(int parent, const char *name);
