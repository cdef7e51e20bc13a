#include "dumps/read/indexed_run.h"

#include "base/interrupt.h"
#include "dumps/format/layout.h"
#include "dumps/format/tfdbg_files.h"
#include "dumps/read/common/reading.h"
#include "dumps/read/tfdbg/listing.h"
#include "dumps/read/tfdbg/run.h"
#include "runtime/graph/builder.h"
#include "runtime/import/graph_def.h"
#include "runtime/import/onnx/model.h"

#include <inttypes.h>
#include <sys/stat.h>

// Points `path` at a file in `folder`.
static gdbg_status *join(struct text *path, const char *folder, const char *name) {
    text_truncate(path, 0);
    text_printf(path, "%s/%s", folder, name);
    return text_status(path);
}

static bool has_size(const char *path, uint64_t size) {
    struct stat info;
    return stat(path, &info) == 0 && (uint64_t)info.st_size == size;
}

struct indexed_opener {
    struct dump *dump;
    struct arena *arena; // the dump's
    struct index_reader reader;
    struct text name, path;
    // What the index's numbers stand for.
    node_list nodes;
    VEC(const char *) devices;
    VEC(const struct dump_frame *) frames;
    VEC(uint64_t) file_sizes; // of the entries
};

static void indexed_opener_free(struct indexed_opener *opener) {
    index_reader_free(&opener->reader);
    text_free(&opener->name);
    text_free(&opener->path);
    free(opener->nodes.items);
    free(opener->devices.items);
    free(opener->frames.items);
    free(opener->file_sizes.items);
}

static gdbg_status *import_model(struct model *model, const char *path, uint64_t size) {
    AUTO(mapped_file) file = NULL;
    TRY(regular_file_open(path, &file));
    if (file->bytes.size != size)
        return status_new(GDBG_DATA_LOSS, "%s is damaged: it has %zu bytes of %" PRIu64, path, file->bytes.size, size);
    if (onnx_recognise(file->bytes)) return status_prefix(onnx_import_outline(model, file), "%s", path);
    TRY(status_prefix(graph_def_import(model, file->bytes, file), "%s", path));
    return status_prefix(model_link(model), "%s", path);
}

static gdbg_status *read_run(struct indexed_opener *opener, const struct index_item *item) {
    struct dump *dump = opener->dump;
    dump->run = item->numbers[RUN_NUMBER];
    TRY(ALLOCATED(dump->thread = arena_string(opener->arena, item->strings[RUN_THREAD])));
    TRY(model_new(&dump->storage->own_model));
    struct model *model = dump->storage->own_model;
    dump->model = model;
    model->format = "gdbg dump";
    TRY(ALLOCATED(model->path = arena_string(&model->arena, item->strings[RUN_MODEL_PATH])));
    TRY(join(&opener->path, dump->folder, MODEL_FILE));
    TRY(import_model(model, opener->path.data, item->numbers[RUN_MODEL_SIZE]));
    return ARENA_NEW(opener->arena, dump->storage->disk_names, model->nodes.count);
}

static gdbg_status *read_node(struct indexed_opener *opener, const struct index_item *item) {
    const struct model *model = opener->dump->model;
    struct bytes function = item->strings[NAMED_FUNCTION], name = item->strings[NAMED_NODE];
    struct bytes on_disk = item->strings[NAMED_ON_DISK];
    const struct graph *graph = function.data ? model_function(model, function) : &model->main;
    const struct node *node = graph ? graph_node(graph, name) : NULL;
    if (!node) return INDEX_DAMAGED("the model has no node '%.*s'", BYTES_ARGS(name));
    const char **disk_name = &opener->dump->storage->disk_names[node->id];
    TRY(ALLOCATED(*disk_name = on_disk.data ? arena_string(opener->arena, on_disk) : node->name));
    return VEC_PUSH(&opener->nodes, node);
}

static gdbg_status *read_device(struct indexed_opener *opener, const struct index_item *item) {
    const char *name = arena_string(opener->arena, item->strings[DEVICE_NAME]);
    TRY(ALLOCATED(name));
    return VEC_PUSH(&opener->devices, name);
}

static const struct node *node_of(const struct indexed_opener *opener, const struct index_item *item) {
    return opener->nodes.items[item->numbers[EDGE_NODE] - 1];
}

static gdbg_status *find_edge(const struct indexed_opener *opener, const struct index_item *item, struct edge *out) {
    const struct node *node = node_of(opener, item);
    uint64_t slot = item->numbers[EDGE_SLOT];
    if (slot >= (uint64_t)node->output_count) return INDEX_DAMAGED("'%s' has no output %" PRIu64, node->name, slot);
    *out = (struct edge){node, (int)slot};
    return NULL;
}

static gdbg_status *find_frame(const struct indexed_opener *opener, uint64_t number, const struct dump_frame **out) {
    if (number > opener->frames.count) return INDEX_DAMAGED("it has no frame %" PRIu64, number);
    *out = number ? opener->frames.items[number - 1] : NULL;
    return NULL;
}

static gdbg_status *read_edge(const struct indexed_opener *opener, const struct index_item *item, edge_list *list) {
    struct edge edge = {0};
    TRY(find_edge(opener, item, &edge));
    return VEC_PUSH(list, edge);
}

static gdbg_status *read_frame(struct indexed_opener *opener, const struct index_item *item) {
    struct dump_frame *frame = NULL;
    TRY(ARENA_NEW(opener->arena, frame, 1));
    frame->node = node_of(opener, item);
    frame->iteration = (int64_t)MIN(item->numbers[FRAME_PASS], INT64_MAX) - 1;
    TRY(find_frame(opener, item->numbers[FRAME_PARENT], &frame->parent));
    return VEC_PUSH(&opener->frames, frame);
}

static gdbg_status *read_entry(struct indexed_opener *opener, const struct index_item *item) {
    struct dump_entry entry = {.device = opener->devices.items[item->numbers[TENSOR_DEVICE] - 1],
                               .time = opener->reader.start + item->numbers[TENSOR_TIME]};
    TRY(find_edge(opener, item, &entry.tensor));
    TRY(find_frame(opener, item->numbers[TENSOR_FRAME], &entry.frame));
    TRY(dump_entry_decode(item, opener->arena, &entry));
    TRY(VEC_PUSH(&opener->file_sizes, item->numbers[TENSOR_FILE_SIZE]));
    return VEC_PUSH(&opener->dump->entries, entry);
}

static gdbg_status *read_item(struct indexed_opener *opener, const struct index_item *item) {
    struct dump *dump = opener->dump;
    struct bytes error = item->strings[END_ERROR];
    switch (item->kind) {
    case ITEM_DEVICE: return read_device(opener, item);
    case ITEM_NODE: return read_node(opener, item);
    case ITEM_FEED: return read_edge(opener, item, &dump->feeds);
    case ITEM_FETCH: return read_edge(opener, item, &dump->fetches);
    case ITEM_TARGET: return VEC_PUSH(&dump->targets, node_of(opener, item));
    case ITEM_FRAME: return read_frame(opener, item);
    case ITEM_TENSOR: return read_entry(opener, item);
    case ITEM_END:
        dump->finished = true;
        if (item->numbers[END_OMITTED])
            TRY(dump_add_notice(dump,
                                "The run was too long for --dump-limit: its last %" PRIu64
                                " tensors in calls and loops are missing.",
                                item->numbers[END_OMITTED]));
        return error.data ? ALLOCATED(dump->error = arena_string(opener->arena, error)) : NULL;
    default: return NULL;
    }
}

static gdbg_status *read_items(struct indexed_opener *opener) {
    struct index_item item;
    do {
        TRY(interrupt_check());
        TRY(index_next(&opener->reader, &item));
        TRY(read_item(opener, &item));
    } while (item.kind != ITEM_NONE && item.kind != ITEM_END);
    return NULL;
}

// The index runs ahead of the files. Several are written at once, so some before the last complete one may be missing
// too; those keep their place and their summary.
static gdbg_status *drop_unwritten_entries(struct indexed_opener *opener) {
    struct dump *dump = opener->dump;
    bool at_end = true;
    for (size_t i = opener->file_sizes.count; i-- > 0;) {
        if (!opener->file_sizes.items[i]) continue;
        struct dump_entry *entry = &dump->entries.items[i];
        dump_entry_path(dump, entry, &opener->name);
        TRY(text_status(&opener->name));
        TRY(join(&opener->path, dump->folder, opener->name.data));
        if (has_size(opener->path.data, opener->file_sizes.items[i])) {
            at_end = false;
        } else if (at_end) {
            dump->entries.count = i;
        } else if (entry->value == DUMP_STORED) {
            entry->value = DUMP_DAMAGED;
            TRY(ALLOCATED(entry->description =
                              arena_printf(opener->arena, "%s was never completed", opener->path.data)));
        }
    }
    return NULL;
}

// A temporary root is opened if gdbg was killed, or is still running.
static gdbg_status *place_packed_entries(struct indexed_opener *opener, uint64_t pack_size) {
    struct dump *dump = opener->dump;
    dump->storage->is_packed = true;
    uint64_t offset = 0;
    for (size_t i = 0; i < dump->entries.count; i++) {
        struct dump_entry *entry = &dump->entries.items[i];
        uint64_t size = opener->file_sizes.items[i], packed = goes_in_pack(size) ? size : 0;
        if (i && entry->time <= entry[-1].time) return INDEX_DAMAGED("its tensors are out of order");
        TRY(VEC_PUSH(&dump->storage->places, (struct packed_place){offset, (uint32_t)packed}));
        offset += packed;
        if (entry->value != DUMP_STORED || (packed && offset <= pack_size)) continue;
        dump_entry_path(dump, entry, &opener->name);
        TRY(text_status(&opener->name));
        TRY(join(&opener->path, dump->folder, opener->name.data));
        if (has_size(opener->path.data, size) && !packed) continue;
        entry->value = DUMP_DAMAGED;
        entry->description = "its value never reached the disk, since these dumps were temporary";
    }
    return NULL;
}

// An index that runs ahead of the files names them all. One that names fewer has lost its end.
static gdbg_status *check_coverage(const struct indexed_opener *opener) {
    size_t named = 0;
    for (size_t i = 0; i < opener->file_sizes.count; i++) named += opener->file_sizes.items[i] != 0;
    SCOPED(arena) arena = {0};
    SCOPED(tfdbg_listing) listing = {&arena};
    TRY(listing_add_folder(&listing, opener->dump->folder));
    if (named >= listing.tensors.count) return NULL;
    return status_new(GDBG_DATA_LOSS, "it is cut short, and names %zu of %zu files", named, listing.tensors.count);
}

static gdbg_status *open_by_index(const char *folder, struct dump **out) {
    AUTO(dump) dump = NULL;
    TRY(dump_new(&dump));
    SCOPED(indexed_opener) opener = {dump, &dump->storage->arena};
    TRY(ALLOCATED(dump->folder = arena_string(opener.arena, bytes_of(folder))));
    TRY(join(&opener.path, folder, INDEX_FILE));
    TRY(index_reader_open(&opener.reader, opener.path.data));
    struct index_item first;
    TRY(status_prefix(index_next(&opener.reader, &first), "%s/" INDEX_FILE, folder));
    if (first.kind != ITEM_RUN) return status_new(GDBG_DATA_LOSS, "%s/" INDEX_FILE ": it ends before its run", folder);
    TRY(read_run(&opener, &first));
    TRY(status_prefix(read_items(&opener), "%s/" INDEX_FILE, folder));
    TRY(join(&opener.path, folder, PACK_FILE));
    struct stat pack;
    if (stat(opener.path.data, &pack) == 0) {
        TRY(status_prefix(place_packed_entries(&opener, (uint64_t)pack.st_size), "%s/" INDEX_FILE, folder));
    } else if (!dump->finished) {
        TRY(status_prefix(check_coverage(&opener), "%s/" INDEX_FILE, folder));
        TRY(drop_unwritten_entries(&opener));
    }
    if (!dump->finished) {
        TRY(dump_add_notice(dump,
                            "The dump of this run was never finished. These are the tensors that reached the disk."));
    }
    *out = STEAL(dump);
    return NULL;
}

// The model that the run's folder holds, or NULL if that is unreadable too.
static gdbg_status *salvage_model(const char *folder, struct model **out) {
    SCOPED(text) path = {0};
    AUTO(model) model = NULL;
    TRY(join(&path, folder, MODEL_FILE));
    TRY(model_new(&model));
    struct stat info;
    if (stat(path.data, &info) != 0) return NULL;
    AUTO(gdbg_status) problem = import_model(model, path.data, (uint64_t)info.st_size);
    if (!problem && model->nodes.count) *out = STEAL(model);
    return is_fatal(problem) ? STEAL(problem) : NULL;
}

gdbg_status *indexed_run_open(const struct dump_run *run, struct dump **out) {
    AUTO(gdbg_status) problem = open_by_index(run->folder, out);
    if (!problem || is_fatal(problem)) return STEAL(problem);
    struct model *model = NULL;
    AUTO(dump) dump = NULL;
    TRY(salvage_model(run->folder, &model));
    TRY(tfdbg_run_open(run, model, &dump));
    if (!dump->entries.count) return STEAL(problem);
    TRY(dump_add_notice(dump, "%s. The tensors' own files were read instead.", problem->message));
    *out = STEAL(dump);
    return NULL;
}

gdbg_status *indexed_run_peek(const char *folder, uint64_t *run, bool *stillborn) {
    SCOPED(text) path = {0};
    SCOPED(index_reader) reader = {0};
    TRY(join(&path, folder, INDEX_FILE));
    *stillborn = has_size(path.data, 0);
    TRY(index_reader_open(&reader, path.data));
    struct index_item item;
    TRY(index_next(&reader, &item));
    TRY(join(&path, folder, MODEL_FILE));
    if (item.kind == ITEM_RUN) *run = reader.run;
    if (item.kind == ITEM_RUN && has_size(path.data, item.numbers[RUN_MODEL_SIZE])) return NULL;
    while (item.kind != ITEM_NONE && item.kind != ITEM_END) TRY(index_next(&reader, &item));
    *stillborn = item.kind == ITEM_NONE;
    return NULL;
}
