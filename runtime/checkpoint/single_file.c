// The older kind of checkpoint: one table, or one for each shard, with a list of its tensors under the empty key and a
// TensorProto under the key of each slice.
#include "proto/checkpoint.fields.h"
#include "proto/graph.fields.h"
#include "proto/message.h"
#include "proto/wire.h"
#include "runtime/checkpoint/reader.h"
#include "runtime/checkpoint/writer.h"
#include "runtime/codecs/tensor_proto.h"
#include "runtime/codecs/versions.h"

// Reading

static gdbg_status *note_listed(struct checkpoint *checkpoint, struct sorted_table *table,
                                const Pb__SavedTensorSlices__Tensor *listed) {
    struct bytes key = bytes_of(listed->name);
    struct stored_tensor *tensor = NULL;
    TRY(checkpoint_note_tensor(checkpoint, key, listed->type, listed->shape, &tensor));
    for (size_t i = 0; i < listed->n_slice; i++) {
        TRY(checkpoint_note_piece(checkpoint, key, tensor, table, listed->slice[i]));
    }
    return NULL;
}

static gdbg_status *note_list(struct checkpoint *checkpoint, struct sorted_table *table, const struct bytes *value) {
    Pb__SavedTensorSlices *saved = NULL;
    if (value) TRY(message_unpack(&checkpoint->arena, &pb__saved_tensor_slices__descriptor, *value, &saved));
    if (!saved || !saved->meta) return status_new(GDBG_DATA_LOSS, "the file has no list of its tensors");
    TRY(versions_admit(saved->meta->versions, CHECKPOINT_READER_VERSION));
    for (size_t i = 0; i < saved->meta->n_tensor; i++) {
        const Pb__SavedTensorSlices__Tensor *listed = saved->meta->tensor[i];
        TRY(status_prefix(note_listed(checkpoint, table, listed), "tensor '%s'", listed->name));
    }
    return NULL;
}

static gdbg_status *single_file_start(struct checkpoint *checkpoint) {
    for (size_t i = 0; i < checkpoint->tables.count; i++) {
        struct sorted_table *table = checkpoint->tables.items[i];
        const struct bytes *value = NULL;
        TRY(sorted_table_find(table, bytes_of(""), &value));
        TRY(status_prefix(note_list(checkpoint, table, value), "%s", sorted_table_path(table)));
    }
    return NULL;
}

// The TensorProto has only its list of values: the dtype and shape are those that were listed.
static gdbg_status *read_values(const struct stored_piece *piece, struct bytes value, enum dtype dtype,
                                gdbg_tensor **out) {
    struct tensor_proto proto = {.dtype = dtype, .shape = region_shape(&piece->region)};
    struct bytes data = {0};
    TRY(wire_find(value, SAVED_TENSOR_SLICES_DATA, &data));
    TRY(wire_find(data, SAVED_TENSOR_SLICES_SLICE_DATA, &proto.message));
    struct literal literal = {0};
    TRY(tensor_proto_read(&proto, sorted_table_file(piece->table), &literal));
    AUTO(gdbg_tensor) tensor = literal.stored;
    if (!shape_equal(&tensor->shape, &proto.shape)) {
        return status_new(GDBG_DATA_LOSS, "a slice of shape %s has only %zu values", SHAPE_TEXT(&proto.shape),
                          tensor->count);
    }
    *out = STEAL(tensor);
    return NULL;
}

static gdbg_status *single_file_read(struct checkpoint *checkpoint, const struct stored_piece *piece,
                                     struct bytes value, enum dtype dtype, gdbg_tensor **out) {
    (void)checkpoint;
    return status_prefix(read_values(piece, value, dtype, out), "%s", sorted_table_path(piece->table));
}

const struct checkpoint_kind single_file_kind = {single_file_start, NULL, single_file_read};

// Writing

// Lists the tensor that items[first] is the first piece of.
static void add_listing(struct text *out, const struct checkpoint_item *items, size_t count, size_t first) {
    size_t start = wire_begin(out, SAVED_TENSOR_SLICES_META_TENSOR);
    wire_add_bytes(out, SAVED_TENSOR_SLICES_TENSOR_NAME, items[first].key);
    shape_proto_add(out, SAVED_TENSOR_SLICES_TENSOR_SHAPE, &items[first].region.whole);
    wire_add_varint(out, SAVED_TENSOR_SLICES_TENSOR_TYPE, items[first].tensor->dtype);
    for (size_t i = first; i < count && bytes_equal(items[i].key, items[first].key); i++) {
        region_add_proto(out, SAVED_TENSOR_SLICES_TENSOR_SLICE, &items[i].region);
    }
    wire_end(out, start);
}

static void add_list(struct text *out, const struct checkpoint_item *items, size_t count) {
    size_t meta = wire_begin(out, SAVED_TENSOR_SLICES_META);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !bytes_equal(items[i].key, items[i - 1].key)) add_listing(out, items, count, i);
    }
    size_t versions = wire_begin(out, SAVED_TENSOR_SLICES_META_VERSIONS);
    wire_add_varint(out, VERSION_PRODUCER, 1);
    wire_end(out, versions);
    wire_end(out, meta);
}

static void add_data(struct text *out, const struct checkpoint_item *item) {
    size_t data = wire_begin(out, SAVED_TENSOR_SLICES_DATA);
    wire_add_bytes(out, SAVED_TENSOR_SLICES_SLICE_NAME, item->key);
    region_add_proto(out, SAVED_TENSOR_SLICES_SLICE_SLICE, &item->region);
    size_t tensor = wire_begin(out, SAVED_TENSOR_SLICES_SLICE_DATA);
    tensor_proto_encode_list(item->tensor, out);
    wire_end(out, tensor);
    wire_end(out, data);
}

gdbg_status *checkpoint_write_single_file(const char *path, struct checkpoint_item *items, size_t count) {
    TRY(checkpoint_sort_items(items, count));
    SCOPED(sorted_builder) table = {0};
    add_list(&table.value, items, count);
    TRY(sorted_builder_add(&table));
    for (size_t i = 0; i < count; i++) {
        region_add_key(&table.key, items[i].key, &items[i].region);
        add_data(&table.value, &items[i]);
        TRY(sorted_builder_add(&table));
    }
    AUTO(new_file) file = NULL;
    TRY(new_file_open(path, &file));
    TRY(sorted_builder_write(&table, file->stream));
    return new_file_commit(file);
}
