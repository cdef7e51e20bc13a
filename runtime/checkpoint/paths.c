#include "runtime/checkpoint/paths.h"

#include "proto/checkpoint.pb-c.h"
#include "proto/message.h"
#include "proto/text_format.h"

#include <fnmatch.h>

#define SHARD_SUFFIX "-????\?-of-?????" // the backslash breaks up a trigraph
#define DATA_SUFFIX ".data" SHARD_SUFFIX

const char *checkpoint_index_path(struct arena *arena, const char *prefix) {
    return arena_printf(arena, "%s.index", prefix);
}

const char *checkpoint_shard_path(struct arena *arena, const char *prefix, int shard, int shard_count) {
    return arena_printf(arena, "%s.data-%05d-of-%05d", prefix, shard, shard_count);
}

// A `?` in the suffix stands for any character.
static bool has_suffix(const char *path, const char *suffix) {
    size_t length = strlen(path), suffix_length = strlen(suffix);
    return length > suffix_length && fnmatch(suffix, path + length - suffix_length, 0) == 0;
}

bool checkpoint_names_part(const char *path) { return has_suffix(path, ".index") || has_suffix(path, DATA_SUFFIX); }

static bool is_file(const char *path) { return path_exists(path) && !path_is_folder(path); }

static gdbg_status *list_matches(struct arena *arena, const char *prefix, const char *suffix, struct path_list *out) {
    const char *folder = path_folder(arena, prefix), *pattern = arena_printf(arena, "%s%s", path_name(prefix), suffix);
    TRY(ALLOCATED(folder && pattern));
    return folder_list(arena, folder, pattern, out);
}

gdbg_status *checkpoint_list_tables(struct arena *arena, const char *prefix, struct checkpoint_files *out) {
    const char *index = checkpoint_index_path(arena, prefix);
    TRY(ALLOCATED(index));
    *out = (struct checkpoint_files){.is_bundle = path_exists(index)};
    if (out->is_bundle || is_file(prefix)) {
        out->tables = (struct path_list){arena_copy(arena, out->is_bundle ? &index : &prefix, 1, sizeof index), 1};
        return ALLOCATED(out->tables.items);
    }
    return list_matches(arena, prefix, strpbrk(path_name(prefix), "?*") ? "" : SHARD_SUFFIX, &out->tables);
}

gdbg_status *checkpoint_list_parts(struct arena *arena, const char *prefix, struct path_list *out) {
    struct checkpoint_files files = {0};
    struct path_list data = {0};
    TRY(checkpoint_list_tables(arena, prefix, &files));
    if (files.is_bundle) TRY(list_matches(arena, prefix, DATA_SUFFIX, &data));
    size_t tables = MAX(files.tables.count, 1);
    TRY(ARENA_NEW(arena, out->items, tables + data.count));
    out->count = tables + data.count;
    memory_copy(out->items, files.tables.items, files.tables.count * sizeof *out->items);
    memory_copy(out->items + tables, data.items, data.count * sizeof *out->items);
    return files.tables.count ? NULL : ALLOCATED(out->items[0] = checkpoint_index_path(arena, prefix));
}

// Data files without their index count, so that opening the checkpoint can say what is missing.
static gdbg_status *try_prefix(struct arena *arena, const char *prefix, const char **out) {
    TRY(ALLOCATED(prefix));
    struct checkpoint_files files = {0};
    TRY(checkpoint_list_tables(arena, prefix, &files));
    if (!files.tables.count) TRY(list_matches(arena, prefix, DATA_SUFFIX, &files.tables));
    *out = files.tables.count ? prefix : NULL;
    return NULL;
}

static gdbg_status *try_file(struct arena *arena, const char *path, const char **out) {
    static const char *const suffixes[] = {".index", ".meta", DATA_SUFFIX, SHARD_SUFFIX};
    TRY(ALLOCATED(path));
    for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
        if (!has_suffix(path, suffixes[i])) continue;
        return try_prefix(arena, arena_string(arena, (struct bytes){path, strlen(path) - strlen(suffixes[i])}), out);
    }
    return try_prefix(arena, path, out);
}

static gdbg_status *read_state(struct arena *arena, const char *path, const char **latest) {
    AUTO(mapped_file) file = NULL;
    TRY(mapped_file_open(path, &file));
    if (!text_format_starts(&pb__checkpoint_state__descriptor, file->bytes)) return NULL;
    SCOPED(text) encoded = {0};
    Pb__CheckpointState *state = NULL;
    TRY(status_prefix(text_format_encode(&pb__checkpoint_state__descriptor, file, &encoded), "%s", path));
    TRY(message_unpack(arena, &pb__checkpoint_state__descriptor, text_bytes(&encoded), &state));
    *latest = state->model_checkpoint_path;
    return NULL;
}

// The file often names a path on the machine that wrote it, so the name in this folder is tried first.
static gdbg_status *try_state(struct arena *arena, const char *folder, const char *path, const char **out) {
    const char *latest = "";
    TRY(ALLOCATED(folder && path));
    if (is_file(path)) TRY(read_state(arena, path, &latest));
    if (!*latest) return NULL;
    const char *backslash = strrchr(latest, '\\');
    TRY(try_file(arena, path_join(arena, folder, path_name(backslash ? backslash + 1 : latest)), out));
    return *out ? NULL : try_file(arena, latest[0] == '/' ? latest : path_join(arena, folder, latest), out);
}

static gdbg_status *try_folder(struct arena *arena, const char *folder, const char **out) {
    TRY(try_state(arena, folder, path_join(arena, folder, "checkpoint"), out));
    if (!*out) TRY(try_prefix(arena, path_join(arena, folder, "variables/variables"), out));
    static const char *const patterns[] = {"*.index", "*.meta"};
    for (size_t i = 0; i < ARRAY_SIZE(patterns) && !*out; i++) {
        struct path_list files = {0};
        TRY(folder_list(arena, folder, patterns[i], &files));
        while (files.count && !*out) TRY(try_file(arena, files.items[--files.count], out));
    }
    return NULL;
}

gdbg_status *checkpoint_locate(struct arena *arena, const char *path, const char **prefix) {
    *prefix = NULL;
    if (strcmp(path_name(path), "checkpoint") == 0) TRY(try_state(arena, path_folder(arena, path), path, prefix));
    if (!*prefix) TRY(try_file(arena, path, prefix));
    return !*prefix && path_is_folder(path) ? try_folder(arena, path, prefix) : NULL;
}
