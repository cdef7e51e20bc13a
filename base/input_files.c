#include "base/input_files.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

gdbg_status *input_files_add(struct input_files *files, const char *path, enum input_role role) {
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode)) return NULL;
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real) return errno == ENOMEM ? status_no_memory() : NULL;
    for (size_t i = 0; i < files->list.count; i++) {
        if (files->list.items[i].role == role && strcmp(files->list.items[i].path, real) == 0) return NULL;
    }
    TRY(VEC_RESERVE(&files->list, 1));
    files->list.items[files->list.count++] = (struct input_file){STEAL(real), role};
    return NULL;
}

gdbg_status *input_files_add_all(struct input_files *files, const struct input_files *others) {
    for (size_t i = 0; i < others->list.count; i++)
        TRY(input_files_add(files, others->list.items[i].path, others->list.items[i].role));
    return NULL;
}

// The inputs are looked at anew each time, since the inode of one that was deleted may have gone to another file.
static const struct input_file *find(const struct input_files *files, const char *path, unsigned roles) {
    struct stat wanted, info;
    if (stat(path, &wanted) != 0) return NULL;
    for (size_t i = 0; i < files->list.count; i++) {
        const struct input_file *file = &files->list.items[i];
        if (file->role & roles && stat(file->path, &info) == 0 && info.st_dev == wanted.st_dev &&
            info.st_ino == wanted.st_ino)
            return file;
    }
    return NULL;
}

bool input_files_include(const struct input_files *files, const char *path, unsigned roles) {
    return find(files, path, roles);
}

static const char *describe(enum input_role role) {
    switch (role) {
    case INPUT_MODEL: return "the model is read from it";
    case INPUT_CHECKPOINT: return "the model's variables are restored from it";
    case INPUT_FEED: return "a feed is read from it";
    case INPUT_NAMED: return "a feed names it";
    default: return "commands are read from it";
    }
}

gdbg_status *input_files_guard(const struct input_files *files, const char *path, unsigned roles) {
    const struct input_file *file = find(files, path, roles);
    return file ? INVALID("will not write %s, since %s; choose another name", path, describe(file->role)) : NULL;
}

void input_files_free(struct input_files *files) {
    for (size_t i = 0; i < files->list.count; i++) free(files->list.items[i].path);
    free(files->list.items);
}
