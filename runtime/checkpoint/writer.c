#include "runtime/checkpoint/writer.h"

#include "base/interrupt.h"
#include "base/strmap.h"
#include "proto/checkpoint.fields.h"
#include "proto/crc32c.h"
#include "proto/message.h"
#include "proto/wire.h"
#include "runtime/checkpoint/bundle.h"
#include "runtime/checkpoint/paths.h"
#include "runtime/codecs/tensor_proto.h"

#include <errno.h>
#include <unistd.h>

// Items

gdbg_status *checkpoint_item_make(struct bytes key, struct bytes slice, const gdbg_tensor *tensor,
                                  struct checkpoint_item *out) {
    if (!key.size) return INVALID("a tensor cannot be saved under an empty name");
    if (dtype_kind(tensor->dtype) == KIND_OPAQUE) {
        return status_new(GDBG_UNIMPLEMENTED, "gdbg cannot save '%.*s', which is a %s", BYTES_ARGS(key),
                          dtype_name(tensor->dtype));
    }
    struct region region = region_whole(&tensor->shape);
    if (slice.size) TRY(region_parse(slice, &region));
    struct shape shape = region_shape(&region);
    if (!shape_equal(&shape, &tensor->shape)) {
        return INVALID("the slice '%.*s' of '%.*s' has shape %s, but the tensor to save has %s", BYTES_ARGS(slice),
                       BYTES_ARGS(key), SHAPE_TEXT(&shape), SHAPE_TEXT(&tensor->shape));
    }
    *out = (struct checkpoint_item){key, tensor, region};
    return NULL;
}

static int compare_items(const void *first, const void *second) {
    const struct checkpoint_item *a = first, *b = second;
    int order = bytes_compare(a->key, b->key);
    for (int i = 0; !order && i < MAX_RANK; i++) {
        order = (a->region.start[i] > b->region.start[i]) - (a->region.start[i] < b->region.start[i]);
    }
    return order;
}

static bool are_separate_pieces(const struct checkpoint_item *a, const struct checkpoint_item *b) {
    if (a->tensor->dtype != b->tensor->dtype || !shape_equal(&a->region.whole, &b->region.whole)) return false;
    struct region overlap = region_overlap(&a->region, &b->region);
    return !region_count(&overlap) && !region_is_whole(&a->region) && !region_is_whole(&b->region);
}

gdbg_status *checkpoint_sort_items(struct checkpoint_item *items, size_t count) {
    if (count) qsort(items, count, sizeof *items, compare_items);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i + 1; j < count && bytes_equal(items[i].key, items[j].key); j++) {
            if (are_separate_pieces(&items[i], &items[j])) continue;
            return INVALID("'%.*s' is saved twice, and not as separate slices of one tensor", BYTES_ARGS(items[i].key));
        }
    }
    return NULL;
}

// Bundles

static gdbg_status *create_folder_of(struct arena *arena, const char *prefix) {
    const char *folder = path_folder(arena, prefix);
    TRY(ALLOCATED(folder));
    return folder_create(folder, 0777);
}

// Leaves PREFIX.index written but not committed.
static gdbg_status *write_index(struct sorted_builder *index, const char *prefix, int shard_count,
                                struct new_file **file) {
    Pb__VersionDef version = PB__VERSION_DEF__INIT;
    Pb__BundleHeaderProto header = PB__BUNDLE_HEADER_PROTO__INIT;
    version.producer = 1;
    header.num_shards = shard_count;
    header.version = &version;
    message_pack(&header.base, &index->value);
    TRY(sorted_builder_add(index));
    const char *path = checkpoint_index_path(&index->arena, prefix);
    TRY(ALLOCATED(path));
    TRY(new_file_open(path, file));
    TRY(sorted_builder_write(index, (*file)->stream));
    return fflush((*file)->stream) || ferror((*file)->stream) ? status_errno(errno, "cannot write %s", path) : NULL;
}

struct checkpoint_data_file {
    FILE *stream;
    uint64_t size;
    uint32_t crc; // of the tensor being written
};

static gdbg_status *write_checked(struct checkpoint_data_file *data, struct bytes bytes) {
    TRY(interrupt_check());
    TRY(stream_write(data->stream, bytes));
    data->size += bytes.size;
    data->crc = crc32c_extend(data->crc, bytes);
    return NULL;
}

static gdbg_status *write_strings(struct checkpoint_data_file *data, const struct bytes *strings, size_t count) {
    SCOPED(text) lengths = {0};
    for (size_t i = 0; i < count; i++) wire_put_varint(&lengths, strings[i].size);
    TRY(text_status(&lengths));
    TRY(write_checked(data, text_bytes(&lengths)));
    data->crc = bundle_lengths_crc(strings, count);
    uint32_t masked = crc32c_mask(data->crc);
    TRY(write_checked(data, (struct bytes){(const char *)&masked, sizeof masked}));
    for (size_t i = 0; i < count; i++) TRY(write_checked(data, strings[i]));
    return NULL;
}

static gdbg_status *write_item(struct checkpoint_data_file *data, const struct checkpoint_item *item,
                               struct sorted_builder *index) {
    const gdbg_tensor *tensor = item->tensor;
    uint64_t offset = data->size;
    data->crc = 0;
    if (tensor->dtype == DT_STRING)
        TRY(write_strings(data, tensor->data, tensor->count));
    else
        TRY(write_checked(data, (struct bytes){tensor->data, tensor_size(tensor)}));

    if (region_is_whole(&item->region))
        text_append(&index->key, item->key.data, item->key.size);
    else
        region_add_key(&index->key, item->key, &item->region);
    wire_add_varint(&index->value, BUNDLE_ENTRY_DTYPE, tensor->dtype);
    shape_proto_add(&index->value, BUNDLE_ENTRY_SHAPE, &tensor->shape);
    wire_add_varint(&index->value, BUNDLE_ENTRY_OFFSET, offset);
    wire_add_varint(&index->value, BUNDLE_ENTRY_SIZE, data->size - offset);
    wire_add_fixed32(&index->value, BUNDLE_ENTRY_CRC32C, crc32c_mask(data->crc));
    return sorted_builder_add(index);
}

// The entry that lists the pieces of a tensor, which start at `first`.
static gdbg_status *list_pieces(const struct checkpoint_item *first, const struct checkpoint_item *end,
                                struct sorted_builder *index) {
    text_append(&index->key, first->key.data, first->key.size);
    wire_add_varint(&index->value, BUNDLE_ENTRY_DTYPE, first->tensor->dtype);
    shape_proto_add(&index->value, BUNDLE_ENTRY_SHAPE, &first->region.whole);
    for (const struct checkpoint_item *item = first; item < end && bytes_equal(item->key, first->key); item++) {
        region_add_proto(&index->value, BUNDLE_ENTRY_SLICES, &item->region);
    }
    return sorted_builder_add(index);
}

// The data all goes in the first of `shard_count` files. The others are never opened by a reader, and are not made.
static gdbg_status *write_pair(const char *prefix, int shard_count, const struct checkpoint_item *items, size_t count) {
    SCOPED(sorted_builder) index = {0};
    TRY(create_folder_of(&index.arena, prefix));
    const char *path = checkpoint_shard_path(&index.arena, prefix, 0, shard_count);
    TRY(ALLOCATED(path));
    AUTO(new_file) shard = NULL;
    TRY(new_file_open(path, &shard));
    struct checkpoint_data_file data = {shard->stream};
    for (size_t i = 0; i < count; i++) {
        bool is_first = i == 0 || !bytes_equal(items[i].key, items[i - 1].key);
        if (is_first && !region_is_whole(&items[i].region)) TRY(list_pieces(&items[i], items + count, &index));
        TRY(write_item(&data, &items[i], &index));
    }
    AUTO(new_file) index_file = NULL;
    TRY(write_index(&index, prefix, shard_count, &index_file));
    TRY(new_file_commit(shard));
    return new_file_commit(index_file);
}

// Leaves `*out` as it is if no bundle can be read there.
static gdbg_status *count_old_shards(struct arena *arena, const char *prefix, int *out) {
    const char *path = checkpoint_index_path(arena, prefix);
    TRY(ALLOCATED(path));
    AUTO(sorted_table) index = NULL;
    AUTO(gdbg_status) failure = sorted_table_open(path, &index);
    if (!failure) failure = bundle_count_shards(index, out);
    return failure && failure->code == GDBG_RESOURCE_EXHAUSTED ? STEAL(failure) : NULL;
}

static gdbg_status *remove_shards(struct arena *arena, const char *prefix, int shard_count) {
    for (int i = 0; i < shard_count; i++) {
        const char *path = checkpoint_shard_path(arena, prefix, i, shard_count);
        TRY(ALLOCATED(path));
        if (unlink(path) != 0) break;
    }
    return NULL;
}

// Two files cannot be replaced at once. But the index gives the number of data files, which is part of their names: so
// while the old index names other files than ours, its renaming alone switches from the old checkpoint to the new.
// Where it names the same file, a stopgap with other names goes between the two.
gdbg_status *checkpoint_write_bundle(const char *prefix, struct checkpoint_item *items, size_t count) {
    enum { STOPGAP_SHARDS = 2 };
    TRY(checkpoint_sort_items(items, count));
    SCOPED(arena) arena = {0};
    int old_shards = 0;
    TRY(count_old_shards(&arena, prefix, &old_shards));
    if (old_shards == 1) TRY(write_pair(prefix, old_shards = STOPGAP_SHARDS, items, count));
    TRY(write_pair(prefix, 1, items, count));
    return remove_shards(&arena, prefix, old_shards);
}

// Merging

struct merged_entry {
    struct bytes key;
    Pb__BundleEntryProto *proto;
};

struct merger {
    struct arena arena;
    VEC(struct merged_entry) entries;
    struct strmap by_key;     // of the entries' messages
    VEC(const char *) shards; // the data files, in their new order
};

static void merger_free(struct merger *merger) {
    free(merger->entries.items);
    free(merger->shards.items);
    strmap_free(&merger->by_key);
    arena_free(&merger->arena);
}

static gdbg_status *join_slices(struct arena *arena, Pb__BundleEntryProto *to, const Pb__BundleEntryProto *from) {
    struct shape to_shape = {0}, from_shape = {0};
    TRY(shape_proto_convert(to->shape, &to_shape));
    TRY(shape_proto_convert(from->shape, &from_shape));
    if (!to->n_slices || !from->n_slices || to->dtype != from->dtype || !shape_equal(&to_shape, &from_shape)) {
        return INVALID("two checkpoints have it, and not as slices of one tensor");
    }
    Pb__TensorSliceProto **slices = NULL;
    TRY(ARENA_NEW(arena, slices, to->n_slices + from->n_slices));
    memcpy(slices, to->slices, to->n_slices * sizeof *slices);
    memcpy(slices + to->n_slices, from->slices, from->n_slices * sizeof *slices);
    to->slices = slices;
    to->n_slices += from->n_slices;
    return NULL;
}

static gdbg_status *merge_entry(struct merger *merger, struct sorted_entry source) {
    struct merged_entry entry = {{arena_string(&merger->arena, source.key), source.key.size}};
    TRY(ALLOCATED(entry.key.data));
    TRY(message_unpack(&merger->arena, &pb__bundle_entry_proto__descriptor, source.value, &entry.proto));
    Pb__BundleEntryProto *earlier = strmap_get(&merger->by_key, entry.key);
    if (earlier) return join_slices(&merger->arena, earlier, entry.proto);
    if (!entry.proto->n_slices) entry.proto->shard_id += (int)merger->shards.count;
    TRY(VEC_PUSH(&merger->entries, entry));
    return strmap_put(&merger->by_key, entry.key, entry.proto);
}

static gdbg_status *merge_bundle(struct merger *merger, const char *prefix, const char *index_path) {
    AUTO(sorted_table) table = NULL;
    TRY(sorted_table_open(index_path, &table));
    int shard_count = 0;
    TRY(bundle_count_shards(table, &shard_count));
    AUTO_FREE sorted_entry_list entries = {0};
    TRY(sorted_table_list(table, &entries));
    for (size_t i = 0; i < entries.count; i++) {
        struct bytes key = entries.items[i].key;
        if (!key.size) continue;
        TRY(status_prefix(merge_entry(merger, entries.items[i]), "%s: tensor '%.*s'", index_path, BYTES_ARGS(key)));
    }
    for (int i = 0; i < shard_count; i++) {
        const char *path = checkpoint_shard_path(&merger->arena, prefix, i, shard_count);
        TRY(ALLOCATED(path));
        if (!path_exists(path)) return status_new(GDBG_NOT_FOUND, "%s: the data file is missing", path);
        TRY(VEC_PUSH(&merger->shards, path));
    }
    return NULL;
}

static gdbg_status *write_merged(struct merger *merger, const char *prefix) {
    SCOPED(sorted_builder) index = {0};
    for (size_t i = 0; i < merger->entries.count; i++) {
        const struct merged_entry *entry = &merger->entries.items[i];
        text_append(&index.key, entry->key.data, entry->key.size);
        message_pack(&entry->proto->base, &index.value);
        TRY(sorted_builder_add(&index));
    }
    int shard_count = (int)merger->shards.count;
    AUTO(new_file) index_file = NULL;
    TRY(create_folder_of(&merger->arena, prefix));
    TRY(write_index(&index, prefix, shard_count, &index_file));
    const char **targets = NULL;
    TRY(ARENA_NEW(&merger->arena, targets, shard_count));
    for (int i = 0; i < shard_count; i++) {
        TRY(ALLOCATED(targets[i] = checkpoint_shard_path(&merger->arena, prefix, i, shard_count)));
    }
    for (int i = 0; i < shard_count; i++) {
        const char *source = merger->shards.items[i];
        if (rename(source, targets[i]) != 0) return status_errno(errno, "cannot move %s to %s", source, targets[i]);
    }
    return new_file_commit(index_file);
}

gdbg_status *checkpoint_merge_bundles(const char *const *sources, size_t count, const char *prefix) {
    SCOPED(merger) merger = {0};
    const char **indexes = NULL;
    TRY(ARENA_NEW(&merger.arena, indexes, count));
    for (size_t i = 0; i < count; i++) {
        TRY(ALLOCATED(indexes[i] = checkpoint_index_path(&merger.arena, sources[i])));
        TRY(merge_bundle(&merger, sources[i], indexes[i]));
    }
    TRY(write_merged(&merger, prefix));
    for (size_t i = 0; i < count; i++) {
        if (strcmp(sources[i], prefix) != 0) unlink(indexes[i]);
    }
    return NULL;
}
