#include "base/user_folder.h"

#include "base/file.h"

#include <stdlib.h>

// NULL unless the variable holds an absolute path.
static const char *path_variable(const char *name) {
    const char *value = secure_getenv(name);
    return value && value[0] == '/' ? value : NULL;
}

gdbg_status *user_file_path(enum user_folder folder, const char *name, struct text *out) {
    const char *base = path_variable(folder == USER_CONFIG ? "XDG_CONFIG_HOME" : "XDG_STATE_HOME"),
               *home = path_variable("HOME");
    if (!base && !home) return status_new(GDBG_NOT_FOUND, "HOME is not set");
    if (base)
        text_printf(out, "%s/gdbg/%s", base, name);
    else
        text_printf(out, "%s/%s/gdbg/%s", home, folder == USER_CONFIG ? ".config" : ".local/state", name);
    return text_status(out);
}

gdbg_status *user_folder_create(enum user_folder folder) {
    SCOPED(text) path = {0};
    TRY(user_file_path(folder, "", &path));
    return folder_create(path.data, 0700);
}

gdbg_status *user_expand_path(const char *path, struct text *out) {
    const char *home = path[0] == '~' && (path[1] == '/' || !path[1]) ? path_variable("HOME") : NULL;
    text_printf(out, "%s%s", home ? home : "", path + (home != NULL));
    return text_status(out);
}
