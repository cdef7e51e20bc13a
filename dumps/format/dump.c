#include "dumps/format/dump.h"

#include "dumps/format/layout.h"
#include "dumps/format/storage.h"

gdbg_status *dump_new(struct dump **out) {
    AUTO(dump) dump = NULL;
    TRY(NEW(dump, 1));
    TRY(NEW(dump->storage, 1));
    *out = STEAL(dump);
    return NULL;
}

void dump_free(struct dump *dump) {
    if (!dump) return;
    struct dump_storage *storage = dump->storage;
    if (storage) {
        if (storage->written) storage->release(storage->written);
        model_free(storage->own_model);
        for (size_t i = 0; i < storage->files.count; i++) mapped_file_close(storage->files.items[i]);
        for (size_t i = 0; i < storage->thread_arenas.count; i++) arena_free(&storage->thread_arenas.items[i]);
        free(storage->places.items);
        free(storage->files.items);
        free(storage->thread_arenas.items);
        arena_free(&storage->arena);
        free(storage);
    }
    free(dump->feeds.items);
    free(dump->fetches.items);
    free(dump->targets.items);
    free(dump->entries.items);
    free(dump->notices.items);
    free(dump);
}

struct shape dump_entry_shape(const struct dump_entry *entry) {
    struct shape shape = {entry->rank};
    memory_copy(shape.dims, entry->dims, (size_t)MAX(entry->rank, 0) * sizeof *shape.dims);
    return shape;
}

int64_t dump_entry_count(const struct dump_entry *entry) {
    struct shape shape = dump_entry_shape(entry);
    if (shape_is_known(&shape)) return (int64_t)shape_span(&shape, 0, shape.rank);
    return entry->count || entry->detail <= DETAIL_BAD_COUNTS ? (int64_t)entry->count : -1;
}

int64_t dump_entry_iteration(const struct dump_entry *entry) {
    const struct dump_frame *frame = entry->frame;
    while (frame && frame->iteration < 0) frame = frame->parent;
    return frame ? frame->iteration : -1;
}

void dump_entry_path(const struct dump *dump, const struct dump_entry *entry, struct text *path) {
    layout_tensor_path(path, bytes_of(entry->device), bytes_of(dump->storage->disk_names[entry->tensor.node->id]),
                       (uint64_t)entry->tensor.slot, entry->time);
}
