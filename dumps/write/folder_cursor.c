#include "dumps/write/folder_cursor.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

int folder_open_at(int parent, const char *name) {
    return openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static int innermost(const struct folder_cursor *cursor) {
    return cursor->depth ? cursor->levels[cursor->depth - 1].descriptor : cursor->base;
}

static void leave_to(struct folder_cursor *cursor, int depth) {
    while (cursor->depth > depth) {
        const struct cursor_level *level = &cursor->levels[--cursor->depth];
        close(level->descriptor);
        if (cursor->mode == CURSOR_REMOVES) unlinkat(innermost(cursor), level->name, AT_REMOVEDIR);
    }
}

static bool descend(struct folder_cursor *cursor, struct bytes name) {
    if (cursor->depth == MOST_NAME_PARTS || name.size > NAME_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    int parent = innermost(cursor);
    struct cursor_level *level = &cursor->levels[cursor->depth];
    memcpy(level->name, name.data, name.size);
    level->name[name.size] = '\0';
    level->descriptor = folder_open_at(parent, level->name);
    if (level->descriptor < 0 && errno == ENOENT && cursor->mode == CURSOR_CREATES &&
        (mkdirat(parent, level->name, S_IRWXU) == 0 || errno == EEXIST)) {
        level->descriptor = folder_open_at(parent, level->name);
    }
    cursor->depth += level->descriptor >= 0;
    return level->descriptor >= 0;
}

int folder_cursor_enter(struct folder_cursor *cursor, const char *path, const char **name) {
    int depth = 0;
    for (const char *slash = strchr(path, '/'); slash; path = slash + 1, slash = strchr(path, '/'), depth++) {
        struct bytes part = {path, (size_t)(slash - path)};
        if (depth < cursor->depth && bytes_is(part, cursor->levels[depth].name)) continue;
        leave_to(cursor, depth);
        if (!descend(cursor, part)) return -1;
    }
    leave_to(cursor, depth);
    *name = path;
    return innermost(cursor);
}

void folder_cursor_free(struct folder_cursor *cursor) { leave_to(cursor, 0); }
