// Finds the runs under dump roots, whoever wrote them.
#include "dumps/read/reader.h"

#include "base/path.h"
#include "dumps/format/layout.h"
#include "dumps/read/common/reading.h"
#include "dumps/read/indexed_run.h"
#include "dumps/read/tfdbg/run.h"
#include "dumps/read/v2/events.h"
#include "dumps/read/v2/run.h"

#include <errno.h>
#include <unistd.h>

// What one process wrote of one run.
struct run_part {
    const char *folder, *path;
    const char *key; // the same in all parts of a run, if they were written at one client's request
    enum dump_format format;
    size_t root;
    uint64_t run;      // 0 if it does not say
    struct bytes task; // of its first device, as tfdbg writes that
};

struct finder {
    struct arena *arena;
    VEC(struct run_part) parts;
    size_t root; // the one being searched
};

static void finder_free(struct finder *finder) { free(finder->parts.items); }

// Finding

// The number at the end of "run_<microseconds>_<number>", plus `offset`. 0 for any other name.
static uint64_t number_in_name(const char *name, uint64_t offset) {
    const char *last = strrchr(name, '_');
    if (strncmp(name, "run_", strlen("run_")) != 0 || last == strchr(name, '_')) return 0;
    char *end = NULL;
    uint64_t number = strtoull(last + 1, &end, 10);
    return end > last + 1 && (!*end || *end == '/') && number < UINT32_MAX ? number + offset : 0;
}

// A run with an unreadable index is listed too: its files may still be read.
static gdbg_status *offer_own(struct finder *finder, struct run_part part, bool has_devices) {
    part.format = DUMP_GDBG;
    part.run = number_in_name(part.key, 0);
    bool stillborn = false;
    AUTO(gdbg_status) problem = indexed_run_peek(part.folder, &part.run, &stillborn);
    if (is_fatal(problem)) return STEAL(problem);
    return stillborn && !has_devices ? NULL : VEC_PUSH(&finder->parts, part);
}

static gdbg_status *offer_file_set(struct finder *finder, struct run_part part, const char *metadata) {
    part.format = DUMP_DEBUGGER_V2;
    TRY(ALLOCATED(
        part.path = arena_string(finder->arena, (struct bytes){metadata, strlen(metadata) - strlen(METADATA_SUFFIX)})));
    TRY(events_run_id(part.path, finder->arena, &part.key));
    return VEC_PUSH(&finder->parts, part);
}

static gdbg_status *offer_folder(struct finder *finder, const char *folder) {
    struct run_part part = {folder, folder, path_name(folder), DUMP_TFDBG, finder->root};
    struct path_list devices = {0}, own = {0}, sets = {0};
    TRY(folder_list(finder->arena, folder, DEVICE_FOLDER_PREFIX "*", &devices));
    TRY(folder_list(finder->arena, folder, "gdbg_*", &own));
    for (size_t i = 0; i < own.count; i++) {
        const char *name = path_name(own.items[i]);
        if (strcmp(name, INDEX_FILE) == 0 || strcmp(name, MODEL_FILE) == 0)
            return offer_own(finder, part, devices.count);
    }
    TRY(folder_list(finder->arena, folder, "tfdbg_events.*" METADATA_SUFFIX, &sets));
    for (size_t i = 0; i < sets.count; i++) TRY(offer_file_set(finder, part, sets.items[i]));
    part.run = number_in_name(part.key, 1); // TensorFlow counts from 0
    if (!devices.count) return NULL;
    const char *name = path_name(devices.items[0]), *end = strstr(name, ",device_");
    part.task = (struct bytes){name, end ? (size_t)(end - name) : 0};
    return VEC_PUSH(&finder->parts, part);
}

// Folders side by side are runs, unless each is of another task: then they are the roots of one job's workers.
static gdbg_status *join_workers(struct run_part *parts, size_t count) {
    SCOPED(strmap) tasks = {0};
    for (size_t i = 0; i < count; i++) {
        if (!parts[i].task.size || parts[i].run || strmap_get(&tasks, parts[i].task)) return NULL;
        TRY(strmap_put(&tasks, parts[i].task, &parts[i]));
    }
    for (size_t i = 0; i < count; i++) parts[i].key = parts[0].key;
    return NULL;
}

static gdbg_status *search_root(struct finder *finder, const char *root) {
    if (access(root, R_OK) != 0) return status_errno(errno, "%s", root);
    if (!path_is_folder(root)) return INVALID("%s is a file, and a dump root is a folder", root);
    struct bytes trimmed = bytes_of(root);
    while (trimmed.size > 1 && trimmed.data[trimmed.size - 1] == '/') trimmed.size--;
    TRY(ALLOCATED(root = arena_string(finder->arena, trimmed)));
    size_t before = finder->parts.count;
    TRY(offer_folder(finder, root));
    struct path_list children = {0};
    if (finder->parts.count == before) TRY(folder_list(finder->arena, root, "[!.]*", &children));
    for (size_t i = 0; i < children.count; i++) {
        if (path_is_folder(children.items[i]) && access(children.items[i], R_OK) == 0)
            TRY(offer_folder(finder, children.items[i]));
    }
    if (finder->parts.count > before) return join_workers(finder->parts.items + before, finder->parts.count - before);
    return status_new(GDBG_NOT_FOUND, "%s holds no dump written by gdbg, tfdbg or Debugger V2", root);
}

// Numbering

static bool are_all_own(const struct run_part *parts, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (parts[i].format != DUMP_GDBG) return false;
    }
    return true;
}

// Parts with one key get one number, counting from 1. `*shared` tells whether a key was found in two roots.
static gdbg_status *number_by_key(struct run_part *parts, size_t count, bool *shared) {
    SCOPED(strmap) firsts = {0};
    uint64_t last = 0;
    for (struct run_part *part = parts; part < parts + count; part++) {
        const struct run_part *first = strmap_get(&firsts, bytes_of(part->key));
        if (first && first->format != part->format) first = NULL;
        *shared |= first && first->root != part->root;
        part->run = last = first ? last : MAX(part->run, last + 1);
        if (first) part->run = first->run;
        if (!first) TRY(strmap_put(&firsts, bytes_of(part->key), part));
    }
    return NULL;
}

// Processes that each had a client of their own share no key, and their runs are paired in order.
static gdbg_status *number_parts(struct run_part *parts, size_t count) {
    AUTO_FREE struct run_part *trial = NULL;
    TRY(NEW(trial, count));
    memory_copy(trial, parts, count * sizeof *parts);
    bool shared = false;
    TRY(number_by_key(trial, count, &shared));
    if (shared) return number_by_key(parts, count, &shared);
    for (size_t begin = 0, end = 0; begin < count; begin = end) {
        while (end < count && parts[end].root == parts[begin].root) end++;
        TRY(number_by_key(parts + begin, end - begin, &shared));
    }
    return NULL;
}

// The names of a repeated run's folders differ in their times.
static int compare_parts(const void *first, const void *second) {
    const struct run_part *a = first, *b = second;
    if (a->run != b->run) return a->run < b->run ? -1 : 1;
    return a->root != b->root ? (a->root < b->root ? -1 : 1) : strcmp(a->path, b->path);
}

static gdbg_status *add_part(struct dump_runs *runs, const struct run_part *part, const char **path) {
    struct dump_run *last = runs->list.count ? &runs->list.items[runs->list.count - 1] : NULL;
    *path = part->path;
    if (!last || last->run != part->run || (last->format == DUMP_GDBG && part->format == DUMP_GDBG))
        return VEC_PUSH(&runs->list, (struct dump_run){part->run, part->format, part->folder, path, 1});
    if (last->format != part->format)
        return INVALID("%s and %s are dumps of different kinds, which cannot be merged", last->folder, part->folder);
    last->part_count++;
    return NULL;
}

gdbg_status *dump_runs_merge(const char *const *roots, size_t count, struct dump_runs *out) {
    SCOPED(dump_runs) runs = {0};
    SCOPED(finder) finder = {&runs.arena};
    for (; finder.root < count; finder.root++) TRY(search_root(&finder, roots[finder.root]));
    struct run_part *parts = finder.parts.items;
    for (size_t i = 0; count > 1 && i < finder.parts.count; i++) {
        if (parts[i].format == DUMP_GDBG)
            return INVALID("%s was written by gdbg, and only the roots of one TensorFlow job can be merged; "
                           "`gdbg diff` compares two",
                           roots[parts[i].root]);
    }
    if (!are_all_own(parts, finder.parts.count)) TRY(number_parts(parts, finder.parts.count));
    for (size_t i = 0; i < finder.parts.count; i++) parts[i].run = MAX(parts[i].run, 1);
    if (parts) qsort(parts, finder.parts.count, sizeof *parts, compare_parts);
    const char **paths = NULL;
    TRY(ARENA_NEW(&runs.arena, paths, finder.parts.count));
    for (size_t i = 0; i < finder.parts.count; i++) TRY(add_part(&runs, &parts[i], &paths[i]));
    *out = runs;
    runs = (struct dump_runs){0};
    return NULL;
}

gdbg_status *dump_runs_find(const char *root, struct dump_runs *out) { return dump_runs_merge(&root, 1, out); }

void dump_runs_free(struct dump_runs *runs) {
    free(runs->list.items);
    arena_free(&runs->arena);
    *runs = (struct dump_runs){0};
}

// Opening

gdbg_status *dump_open_run(const struct dump_run *run, struct dump **out) {
    switch (run->format) {
    case DUMP_TFDBG: return tfdbg_run_open(run, NULL, out);
    case DUMP_DEBUGGER_V2: return v2_run_open(run, out);
    default: return indexed_run_open(run, out);
    }
}

gdbg_status *dump_open(const char *root, struct dump **out) {
    SCOPED(dump_runs) runs = {0};
    TRY(dump_runs_find(root, &runs));
    const struct dump_run *latest = &runs.list.items[runs.list.count - 1];
    while (latest > runs.list.items && latest[-1].run == latest->run) latest--; // the main thread's comes first
    return dump_open_run(latest, out);
}
