// Reads bundles: an index that gives each tensor's place in one of several data files.
#include "runtime/checkpoint/bundle.h"

#include "proto/crc32c.h"
#include "proto/message.h"
#include "runtime/checkpoint/paths.h"
#include "runtime/checkpoint/reader.h"
#include "runtime/codecs/foreign.h"
#include "runtime/codecs/tensor_proto.h"
#include "runtime/codecs/versions.h"

#include <inttypes.h>

enum { MOST_SHARDS = 1 << 20 };

gdbg_status *bundle_count_shards(struct sorted_table *index, int *out) {
    const char *path = sorted_table_path(index);
    const struct bytes *value = NULL;
    TRY(sorted_table_find(index, bytes_of(""), &value));
    if (!value) return status_new(GDBG_DATA_LOSS, "%s: the index has no header", path);
    SCOPED(arena) arena = {0};
    Pb__BundleHeaderProto *header = NULL;
    TRY(status_prefix(message_unpack(&arena, &pb__bundle_header_proto__descriptor, *value, &header), "%s", path));
    TRY(status_prefix(versions_admit(header->version, CHECKPOINT_READER_VERSION), "%s", path));
    if (header->endianness) return status_new(GDBG_UNIMPLEMENTED, "%s: gdbg cannot read a big-endian checkpoint", path);
    if (header->num_shards < 0 || header->num_shards > MOST_SHARDS) {
        return status_new(GDBG_DATA_LOSS, "%s: the index claims %d data files", path, header->num_shards);
    }
    *out = header->num_shards;
    return NULL;
}

uint32_t bundle_lengths_crc(const struct bytes *strings, size_t count) {
    uint32_t crc = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t size = strings[i].size;
        crc = crc32c_extend(crc, (struct bytes){(const char *)&size, size > UINT32_MAX ? 8 : 4});
    }
    return crc;
}

static gdbg_status *bundle_start(struct checkpoint *checkpoint) {
    return bundle_count_shards(checkpoint->tables.items[0], &checkpoint->shard_count);
}

static gdbg_status *note_entry(struct checkpoint *checkpoint, struct bytes key, struct bytes value) {
    struct sorted_table *index = checkpoint->tables.items[0];
    Pb__BundleEntryProto *entry = NULL;
    struct stored_tensor *tensor = NULL;
    TRY(message_unpack(&checkpoint->arena, &pb__bundle_entry_proto__descriptor, value, &entry));
    TRY(checkpoint_note_tensor(checkpoint, key, entry->dtype, entry->shape, &tensor));
    for (size_t i = 0; i < entry->n_slices; i++) {
        TRY(checkpoint_note_piece(checkpoint, key, tensor, index, entry->slices[i]));
    }
    return entry->n_slices ? NULL : checkpoint_note_piece(checkpoint, key, tensor, index, NULL);
}

static gdbg_status *bundle_find(struct checkpoint *checkpoint, struct bytes key) {
    struct sorted_table *index = checkpoint->tables.items[0];
    const struct bytes *value = NULL;
    TRY(sorted_table_find(index, key, &value));
    if (!value) return NULL;
    return status_prefix(note_entry(checkpoint, key, *value), "%s: tensor '%.*s'", sorted_table_path(index),
                         BYTES_ARGS(key));
}

// Data files

static gdbg_status *map_shard(struct checkpoint *checkpoint, int shard) {
    if (checkpoint->shard && checkpoint->mapped_shard == shard) return NULL;
    if (shard < 0 || shard >= checkpoint->shard_count) {
        return status_new(GDBG_DATA_LOSS, "%s.index: it refers to data file %d of %d", checkpoint->prefix, shard,
                          checkpoint->shard_count);
    }
    mapped_file_close(STEAL(checkpoint->shard));
    checkpoint->mapped_shard = shard;
    checkpoint->shard_path =
        checkpoint_shard_path(&checkpoint->arena, checkpoint->prefix, shard, checkpoint->shard_count);
    TRY(ALLOCATED(checkpoint->shard_path));
    return mapped_file_open(checkpoint->shard_path, &checkpoint->shard);
}

static gdbg_status *bad_checksum(void) {
    return status_new(GDBG_DATA_LOSS, "the checksum does not match: the file is corrupt, or from another checkpoint");
}

// Points the tensor's elements into `stored`.
static gdbg_status *split_strings(struct bytes stored, gdbg_tensor *tensor, uint32_t *crc) {
    struct bytes rest = {0};
    if (!string_content_split(stored, sizeof *crc, tensor->data, tensor->count, &rest)) return bad_checksum();
    *crc = crc32c_extend(bundle_lengths_crc(tensor->data, tensor->count), rest);
    return NULL;
}

static gdbg_status *read_elements(const struct mapped_file *file, const Pb__BundleEntryProto *entry, enum dtype dtype,
                                  const struct shape *shape, gdbg_tensor **out) {
    uint64_t offset = (uint64_t)entry->offset, size = (uint64_t)entry->size;
    if (offset > file->bytes.size || size > file->bytes.size - offset) {
        return status_new(GDBG_OUT_OF_RANGE, "the file is truncated: it has %zu bytes, and the index needs %" PRIu64,
                          file->bytes.size, offset + size);
    }
    size_t count = shape_span(shape, 0, shape->rank);
    if (dtype == DT_STRING ? size < count : size != count * dtype_size(dtype)) {
        return status_new(GDBG_DATA_LOSS, "the index gives %" PRIu64 " bytes to a %s tensor of shape %s", size,
                          dtype_name(dtype), SHAPE_TEXT(shape));
    }
    struct bytes stored = {file->bytes.data + offset, size};
    AUTO(gdbg_tensor) tensor = NULL;
    TRY(tensor_new(dtype, shape, &tensor));
    uint32_t crc = 0;
    if (dtype == DT_STRING) {
        TRY(split_strings(stored, tensor, &crc));
    } else {
        TRY(mapped_file_copy(file, tensor->data, stored));
        crc = crc32c_extend(0, (struct bytes){tensor->data, size});
    }
    if (!crc32c_matches(entry->crc32c, crc)) return bad_checksum();
    tensor_normalize_bools(tensor);
    TRY(tensor_seal(tensor));
    *out = STEAL(tensor);
    return NULL;
}

static gdbg_status *bundle_read(struct checkpoint *checkpoint, const struct stored_piece *piece, struct bytes value,
                                enum dtype dtype, gdbg_tensor **out) {
    Pb__BundleEntryProto *entry = NULL;
    TRY(status_prefix(message_unpack(&checkpoint->arena, &pb__bundle_entry_proto__descriptor, value, &entry), "%s",
                      sorted_table_path(piece->table)));
    TRY(map_shard(checkpoint, entry->shard_id));
    struct shape shape = region_shape(&piece->region);
    AUTO(gdbg_status) failure = read_elements(checkpoint->shard, entry, dtype, &shape, out);
    if (!failure) return NULL;
    TRY(mapped_file_check(checkpoint->shard, NULL));
    gdbg_status *stand_in = foreign_refuse_stand_in(checkpoint->shard->bytes);
    return status_prefix(stand_in ? stand_in : STEAL(failure), "%s", checkpoint->shard_path);
}

const struct checkpoint_kind bundle_kind = {bundle_start, bundle_find, bundle_read};
