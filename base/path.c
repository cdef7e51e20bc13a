#include "base/path.h"

#include "base/vec.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_folder(struct arena *arena, const char *path) {
    size_t size = (size_t)(path_name(path) - path);
    return size ? arena_string(arena, (struct bytes){path, MAX(size - 1, 1)}) : ".";
}

const char *path_join(struct arena *arena, const char *folder, const char *name) {
    if (!*folder || strcmp(folder, ".") == 0) return arena_string(arena, bytes_of(name));
    return arena_printf(arena, "%s%s%s", folder, *path_name(folder) ? "/" : "", name);
}

static int compare_paths(const void *a, const void *b) {
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static gdbg_status *list_stream(struct arena *arena, DIR *stream, const char *folder, const char *pattern,
                                struct path_list *out) {
    AUTO_VEC(const char *) paths = {0};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream
    for (const struct dirent *entry; (entry = readdir(stream));) {
        bool is_dots = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
        if (is_dots || fnmatch(pattern, entry->d_name, FNM_PERIOD) != 0) continue;
        const char *path = path_join(arena, folder, entry->d_name);
        TRY(ALLOCATED(path));
        TRY(VEC_PUSH(&paths, path));
    }
    if (paths.count) qsort(paths.items, paths.count, sizeof *paths.items, compare_paths);
    *out = (struct path_list){arena_copy(arena, paths.items, paths.count, sizeof *paths.items), paths.count};
    return ALLOCATED(out->items);
}

gdbg_status *folder_list(struct arena *arena, const char *folder, const char *pattern, struct path_list *out) {
    *out = (struct path_list){0};
    DIR *stream = opendir(folder);
    if (!stream) return errno == ENOENT || errno == ENOTDIR ? NULL : status_errno(errno, "%s", folder);
    gdbg_status *status = list_stream(arena, stream, folder, pattern, out);
    closedir(stream);
    return status;
}
