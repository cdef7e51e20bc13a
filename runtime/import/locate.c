#include "runtime/import/locate.h"

#include "base/vec.h"
#include "proto/wire.h"
#include "runtime/checkpoint/paths.h"
#include "runtime/import/detect.h"
#include "runtime/import/events.h"

#include <errno.h>
#include <sys/stat.h>

enum { MOST_DEPTH = 2 }; // logs/RUN/train, export/NAME/VERSION
enum { MOST_LISTED = 10 };

// Each find_ function leaves `*out` as it is if it has a value already, or if there is nothing to find.

static gdbg_status *find_last(struct arena *arena, const char *folder, const char *pattern, const char **out) {
    struct path_list paths = {0};
    if (!*out) TRY(folder_list(arena, folder, pattern, &paths));
    if (paths.count) *out = paths.items[paths.count - 1];
    return NULL;
}

static gdbg_status *find_saved_model(struct arena *arena, const char *folder, const char **out) {
    TRY(find_last(arena, folder, "saved_model.pb", out));
    TRY(find_last(arena, folder, "saved_model.pbtxt", out));
    return find_last(arena, folder, "saved_model.cpb", out);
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

// Models under names that follow no convention

typedef VEC(const char *) path_vec;

static bool is_whole_message(struct bytes file) {
    struct wire_reader reader = wire_read(file);
    for (struct wire_field field; wire_next(&reader, &field);) continue;
    return status_ok(wire_status(&reader));
}

// Notes and data may happen to start as a graph does, so a file needs more than that unless it is named as one.
static bool holds_graph(const char *path, struct bytes file) {
    struct file_format format = {0};
    if (!status_ok(detect_format(file, &format)) || format.kind == FILE_CHECKPOINT || format.kind == FILE_EVENTS)
        return false;
    if (strstr(path_name(path), ".pb")) return true;
    return format.text_schema ? memmem(file.data, file.size, "op:", strlen("op:")) != NULL : is_whole_message(file);
}

// Opening such a file says what it is, and what to do.
static bool is_named_as_model(const char *path) {
    static const char *const endings[] = {".h5", ".hdf5", ".keras", ".onnx", ".tflite", ".pt", ".pth", ".safetensors"};
    const char *ending = strrchr(path_name(path), '.');
    for (size_t i = 0; ending && i < ARRAY_SIZE(endings); i++) {
        if (strcmp(ending, endings[i]) == 0) return true;
    }
    return false;
}

// Looks in the folders below only if this one has no graph.
static gdbg_status *list_graphs(struct arena *arena, const char *folder, int depth, path_vec *graphs,
                                path_vec *others) {
    struct path_list entries = {0};
    TRY(folder_list(arena, folder, "*", &entries));
    size_t before = graphs->count;
    for (size_t i = 0; i < entries.count; i++) {
        const char *path = entries.items[i];
        struct stat info;
        if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || !info.st_size || checkpoint_names_part(path)) continue;
        AUTO(mapped_file) file = NULL;
        AUTO(gdbg_status) failure = mapped_file_open(path, &file);
        if (failure && failure->code == GDBG_RESOURCE_EXHAUSTED) return STEAL(failure);
        if (!failure && holds_graph(path, file->bytes))
            TRY(VEC_PUSH(graphs, path));
        else if (is_named_as_model(path))
            TRY(VEC_PUSH(others, path));
    }
    bool goes_down = graphs->count == before && depth < MOST_DEPTH;
    for (size_t i = 0; goes_down && i < entries.count; i++) {
        if (path_is_folder(entries.items[i])) TRY(list_graphs(arena, entries.items[i], depth + 1, graphs, others));
    }
    return NULL;
}

static gdbg_status *several_models(const char *folder, const path_vec *models) {
    gdbg_status *status = INVALID("%s: the folder holds %zu models; name one", folder, models->count);
    for (size_t i = 0; i < MIN(models->count, MOST_LISTED); i++)
        status = status_append(status, "%s %s", i ? "," : ":", models->items[i]);
    return models->count > MOST_LISTED ? status_append(status, ", ...") : status;
}

// NAME.pb and NAME.pbtxt are one graph, written twice.
static bool are_twins(const path_vec *models) {
    const char *binary = models->items[0], *text = models->items[1];
    return models->count == 2 && bytes_start_with(bytes_of(text), bytes_of(binary)) &&
           strcmp(text + strlen(binary), "txt") == 0;
}

// `*out` is replaced if there is just one.
static gdbg_status *find_only_model(struct arena *arena, const char *folder, int depth, const char **out) {
    AUTO_FREE path_vec graphs = {0};
    AUTO_FREE path_vec others = {0};
    TRY(list_graphs(arena, folder, depth, &graphs, &others));
    const path_vec *models = graphs.count || depth == MOST_DEPTH ? &graphs : &others;
    if (models->count > 1 && !are_twins(models)) return several_models(folder, models);
    if (models->count) *out = models->items[models->count - 1];
    return NULL;
}

// By convention

// `prefix` may be NULL.
static gdbg_status *find_graph(struct arena *arena, const char *folder, const char *prefix, const char **out) {
    if (prefix) {
        const char *meta = arena_printf(arena, "%s.meta", prefix);
        TRY(ALLOCATED(meta));
        if (path_exists(meta)) *out = meta;
    }
    TRY(find_last(arena, folder, "*.meta", out));
    if (*out) return NULL;
    TRY(find_last(arena, folder, "graph.pbtxt", out));
    TRY(find_last(arena, folder, "graph.pb", out));
    // Without a checkpoint that it belongs to, graph.pb has no better claim than another graph beside it.
    if (*out && !prefix) TRY(find_only_model(arena, folder, MOST_DEPTH, out));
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
    if (!out->graph) TRY(find_only_model(arena, folder, MOST_DEPTH, &out->graph));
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
    TRY(find_only_model(arena, folder, 0, &out->graph));
    if (out->graph) return NULL;
    return status_new(GDBG_NOT_FOUND,
                      "%s: the folder has no SavedModel, graph, ONNX model, checkpoint or events file with a graph",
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
