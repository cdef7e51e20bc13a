// Where gdbg keeps a user's own files, by the XDG conventions.
#pragma once

#include "base/text.h"

enum user_folder {
    USER_CONFIG, // ~/.config/gdbg
    USER_STATE,  // ~/.local/state/gdbg
};

// Appends the path of a file there. NotFound if the user has no home.
MUST_USE gdbg_status *user_file_path(enum user_folder folder, const char *name, struct text *out);
MUST_USE gdbg_status *user_folder_create(enum user_folder folder);

// Appends `path` with a leading "~/" turned into the home folder, as a shell would.
MUST_USE gdbg_status *user_expand_path(const char *path, struct text *out);
