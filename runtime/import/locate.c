#include "runtime/import/locate.h"

#include "runtime/checkpoint/paths.h"
#include "runtime/import/events.h"

#include <errno.h>

enum { MOST_DEPTH = 2 }; // logs/RUN/train, export/NAME/VERSION

// Each find_ function leaves `*out` as it is if it has a value already, or if there is nothing to find.

static gdbg_status *find_last(struct arena *arena, const char *folder, const char *pattern, const char **out) {
    struct path_list paths = {0};
    if (!*out) TRY(folder_list(arena, folder, pattern, &paths));
    if (paths.count) *out = paths.items[paths.count - 1];
    return NULL;
}

static gdbg_status *find_saved_model(struct arena *arena, const char *folder, const char **out) {
    TRY(find_last(arena, folder, "saved_model.pb", out));
    return find_last(arena, folder, "saved_model.pbtxt", out);
}

static gdbg_status *has_graph(const char *log, bool *found) {
    AUTO(mapped_file) file = NULL;
    struct logged_graph graph = {0};
    TRY(mapped_file_open(log, &file));
    *found = status_ok(events_find_graph(file, &graph)) && graph.message.size;
    return NULL;
}

static gdbg_status *find_log(struct arena *arena, const char *folder, const char **out) {
    struct path_list logs = {0};
    if (!*out) TRY(folder_list(arena, folder, "*tfevents*", &logs));
    while (logs.count && !*out) {
        const char *log = logs.items[--logs.count];
        bool found = false;
        if (!path_is_folder(log)) TRY(has_graph(log, &found));
        if (found) *out = log;
    }
    return NULL;
}

// `prefix` may be NULL.
static gdbg_status *find_graph(struct arena *arena, const char *folder, const char *prefix, const char **out) {
    if (prefix) {
        const char *meta = arena_printf(arena, "%s.meta", prefix);
        TRY(ALLOCATED(meta));
        if (path_exists(meta)) *out = meta;
    }
    TRY(find_last(arena, folder, "*.meta", out));
    TRY(find_last(arena, folder, "graph.pbtxt", out));
    TRY(find_last(arena, folder, "graph.pb", out));
    return find_log(arena, folder, out);
}

static gdbg_status *lacks_graph(const char *prefix) {
    return status_new(
        GDBG_NOT_FOUND,
        "%s: a checkpoint holds only variables, and no graph lies beside it; give the graph as the model, "
        "with --checkpoint %s",
        prefix, prefix);
}

gdbg_status *locate_from_checkpoint(struct arena *arena, const char *path, struct model_files *out) {
    *out = (struct model_files){0};
    TRY(checkpoint_locate(arena, path, &out->checkpoint));
    if (!out->checkpoint && !path_exists(path)) return status_errno(ENOENT, "%s", path);
    if (!out->checkpoint) return status_new(GDBG_NOT_FOUND, "%s: the checkpoint that it names is missing", path);
    const char *folder = path_folder(arena, out->checkpoint);
    TRY(ALLOCATED(folder));
    if (strcmp(path_name(out->checkpoint), "variables") == 0) {
        const char *above = path_join(arena, folder, "..");
        TRY(ALLOCATED(above));
        TRY(find_saved_model(arena, above, &out->graph));
    }
    if (!out->graph) TRY(find_graph(arena, folder, out->checkpoint, &out->graph));
    return out->graph ? NULL : lacks_graph(out->checkpoint);
}

static gdbg_status *search_folder(struct arena *arena, const char *folder, int depth, struct model_files *out) {
    *out = (struct model_files){0};
    TRY(find_saved_model(arena, folder, &out->graph));
    if (out->graph) return NULL;
    TRY(checkpoint_locate(arena, folder, &out->checkpoint));
    TRY(find_graph(arena, folder, out->checkpoint, &out->graph));
    struct path_list entries = {0};
    if (!out->graph && depth < MOST_DEPTH) TRY(folder_list(arena, folder, "*", &entries));
    while (entries.count && !out->graph) {
        const char *entry = entries.items[--entries.count];
        struct model_files inner = {0};
        if (path_is_folder(entry)) TRY(search_folder(arena, entry, depth + 1, &inner));
        if (inner.graph) *out = inner;
    }
    return NULL;
}

gdbg_status *locate_in_folder(struct arena *arena, const char *folder, struct model_files *out) {
    TRY(search_folder(arena, folder, 0, out));
    if (out->graph) return NULL;
    if (out->checkpoint) return locate_from_checkpoint(arena, out->checkpoint, out);
    return status_new(GDBG_NOT_FOUND, "%s: the folder has no saved_model.pb, .meta file or events file with a graph",
                      folder);
}

// "model.ckpt" of "model.ckpt-100.meta", "model.ckpt.meta" or "model.ckpt-200".
static struct bytes series_of(const char *path) {
    const char *name = path_name(path), *dot = strrchr(name, '.');
    struct bytes series = {name, dot && strcmp(dot, ".meta") == 0 ? (size_t)(dot - name) : strlen(name)};
    const char *dash = memrchr(name, '-', series.size);
    if (dash && dash + 1 + strspn(dash + 1, "0123456789") == name + series.size) series.size = (size_t)(dash - name);
    return series;
}

gdbg_status *locate_checkpoint_of_meta(struct arena *arena, const char *path, const char **prefix) {
    TRY(checkpoint_locate(arena, path, prefix));
    if (*prefix && strcmp(*prefix, path) != 0) return NULL;
    const char *folder = path_folder(arena, path);
    TRY(ALLOCATED(folder));
    TRY(checkpoint_locate(arena, folder, prefix));
    if (*prefix && !bytes_equal(series_of(*prefix), series_of(path))) *prefix = NULL;
    return NULL;
}
