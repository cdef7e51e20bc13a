#include "runtime/checkpoint/checkpoint.h"

#include "runtime/checkpoint/paths.h"
#include "runtime/checkpoint/reader.h"
#include "runtime/codecs/tensor_proto.h"

// Opening

gdbg_status *checkpoint_open(const char *prefix, struct checkpoint **out) {
    AUTO(checkpoint) checkpoint = NULL;
    TRY(NEW(checkpoint, 1));
    TRY(ALLOCATED(checkpoint->prefix = arena_string(&checkpoint->arena, bytes_of(prefix))));
    struct checkpoint_files files = {0};
    TRY(checkpoint_list_tables(&checkpoint->arena, prefix, &files));
    if (!files.tables.count) {
        return status_new(GDBG_NOT_FOUND, "%s: there is no such checkpoint (%s.index is missing)", prefix, prefix);
    }
    TRY(VEC_RESERVE(&checkpoint->tables, files.tables.count));
    for (; checkpoint->tables.count < files.tables.count; checkpoint->tables.count++) {
        size_t i = checkpoint->tables.count;
        TRY(sorted_table_open(files.tables.items[i], &checkpoint->tables.items[i]));
    }
    checkpoint->kind = files.is_bundle ? &bundle_kind : &single_file_kind;
    TRY(checkpoint->kind->start(checkpoint));
    *out = STEAL(checkpoint);
    return NULL;
}

void checkpoint_close(struct checkpoint *checkpoint) {
    if (!checkpoint) return;
    for (size_t i = 0; i < checkpoint->tables.count; i++) sorted_table_close(checkpoint->tables.items[i]);
    free(checkpoint->tables.items);
    mapped_file_close(checkpoint->shard);
    free(checkpoint->keys.items);
    strmap_free(&checkpoint->tensors);
    arena_free(&checkpoint->arena);
    free(checkpoint);
}

gdbg_status *checkpoint_note_files(struct checkpoint *checkpoint, struct input_files *files) {
    for (size_t i = 0; i < checkpoint->tables.count; i++)
        TRY(input_files_add(files, sorted_table_path(checkpoint->tables.items[i]), INPUT_CHECKPOINT));
    for (int i = 0; i < checkpoint->shard_count; i++) {
        const char *path = checkpoint_shard_path(&checkpoint->arena, checkpoint->prefix, i, checkpoint->shard_count);
        TRY(ALLOCATED(path));
        if (!path_exists(path)) break;
        TRY(input_files_add(files, path, INPUT_CHECKPOINT));
    }
    return NULL;
}

// In a bundle's index, the header's key is empty and those of slices start with NUL.
gdbg_status *checkpoint_list_keys(struct checkpoint *checkpoint, checkpoint_key_list *out) {
    if (checkpoint->kind != &bundle_kind) {
        for (size_t i = 0; i < checkpoint->keys.count; i++) TRY(VEC_PUSH(out, checkpoint->keys.items[i]));
        return NULL;
    }
    AUTO_FREE sorted_entry_list entries = {0};
    TRY(sorted_table_list(checkpoint->tables.items[0], &entries));
    for (size_t i = 0; i < entries.count; i++) {
        if (entries.items[i].key.size && entries.items[i].key.data[0]) TRY(VEC_PUSH(out, entries.items[i].key));
    }
    return NULL;
}

gdbg_status *checkpoint_note_tensor(struct checkpoint *checkpoint, struct bytes key, int64_t dtype_number,
                                    const Pb__TensorShapeProto *shape, struct stored_tensor **out) {
    struct stored_tensor described = {.dtype = dtype_from_number(dtype_number)};
    size_t count = 0;
    TRY(shape_proto_convert(shape, &described.shape));
    TRY(shape_count(&described.shape, &count));
    struct stored_tensor *tensor = strmap_get(&checkpoint->tensors, key);
    if (!tensor) {
        TRY(ALLOCATED(tensor = arena_copy(&checkpoint->arena, &described, 1, sizeof described)));
        TRY(ALLOCATED(key.data = arena_string(&checkpoint->arena, key)));
        TRY(strmap_put(&checkpoint->tensors, key, tensor));
        TRY(VEC_PUSH(&checkpoint->keys, key));
    }
    if (tensor->dtype != described.dtype || !shape_equal(&tensor->shape, &described.shape)) {
        return INVALID("the shards disagree about its dtype or shape");
    }
    *out = tensor;
    return NULL;
}

gdbg_status *checkpoint_note_piece(struct checkpoint *checkpoint, struct bytes key, struct stored_tensor *tensor,
                                   struct sorted_table *table, const Pb__TensorSliceProto *slice) {
    struct stored_piece *piece = NULL;
    TRY(ARENA_NEW(&checkpoint->arena, piece, 1));
    *piece = (struct stored_piece){region_whole(&tensor->shape), table, key, tensor->pieces};
    SCOPED(text) slice_key = {0};
    if (slice) {
        TRY(region_from_proto(&tensor->shape, slice, &piece->region));
        region_add_key(&slice_key, key, &piece->region);
        TRY(text_status(&slice_key));
        piece->key = text_bytes(&slice_key);
    }
    TRY(ALLOCATED(piece->key.data = arena_string(&checkpoint->arena, piece->key)));
    tensor->pieces = piece;
    return NULL;
}

// Reading

static gdbg_status *find_tensor(struct checkpoint *checkpoint, struct bytes key, const struct stored_tensor **out) {
    if (checkpoint->kind->find && key.size && !strmap_get(&checkpoint->tensors, key)) {
        TRY(checkpoint->kind->find(checkpoint, key));
    }
    *out = strmap_get(&checkpoint->tensors, key);
    return *out ? NULL
                : status_new(GDBG_NOT_FOUND, "%s: the checkpoint has no tensor '%.*s'", checkpoint->prefix,
                             BYTES_ARGS(key));
}

static gdbg_status *check_coverage(const struct stored_tensor *tensor, const struct region *wanted) {
    size_t covered = 0, needed = region_count(wanted);
    for (const struct stored_piece *piece = tensor->pieces; piece && covered <= needed; piece = piece->next) {
        struct region overlap = region_overlap(wanted, &piece->region);
        covered += region_count(&overlap);
    }
    if (covered > needed) return status_new(GDBG_DATA_LOSS, "its stored slices overlap");
    return covered < needed ? INVALID("its stored slices have only %zu of the %zu elements", covered, needed) : NULL;
}

static gdbg_status *choose_region(const struct stored_tensor *tensor, const struct checkpoint_request *request,
                                  struct region *out) {
    if (tensor->dtype != request->dtype) {
        return INVALID("it is stored as %s, but the model wants %s", dtype_name(tensor->dtype),
                       dtype_name(request->dtype));
    }
    if (dtype_kind(tensor->dtype) == KIND_OPAQUE || tensor->dtype == DT_INVALID) {
        return status_new(GDBG_UNIMPLEMENTED, "gdbg cannot read a stored %s", dtype_name(tensor->dtype));
    }
    *out = region_whole(&tensor->shape);
    if (request->slice.size) TRY(region_parse(request->slice, out));
    if (!shape_equal(&out->whole, &tensor->shape)) {
        return INVALID("it is stored with shape %s, but the model takes a slice of %s", SHAPE_TEXT(&tensor->shape),
                       SHAPE_TEXT(&out->whole));
    }
    return check_coverage(tensor, out);
}

static gdbg_status *look_up(struct checkpoint *checkpoint, const struct checkpoint_request *request,
                            const struct stored_tensor **tensor, struct region *wanted) {
    TRY(find_tensor(checkpoint, request->key, tensor));
    return status_prefix(choose_region(*tensor, request, wanted), "%s: tensor '%.*s'", checkpoint->prefix,
                         BYTES_ARGS(request->key));
}

gdbg_status *checkpoint_probe(struct checkpoint *checkpoint, const struct checkpoint_request *request,
                              struct shape *out) {
    const struct stored_tensor *tensor = NULL;
    struct region wanted = {0};
    TRY(look_up(checkpoint, request, &tensor, &wanted));
    *out = region_shape(&wanted);
    return NULL;
}

static gdbg_status *read_piece(struct checkpoint *checkpoint, const struct stored_piece *piece, enum dtype dtype,
                               gdbg_tensor **out) {
    const struct bytes *value = NULL;
    TRY(sorted_table_find(piece->table, piece->key, &value));
    if (!value) return status_new(GDBG_DATA_LOSS, "%s: a slice is listed but missing", sorted_table_path(piece->table));
    return checkpoint->kind->read(checkpoint, piece, *value, dtype, out);
}

// A result borrows its strings from the parts until it is sealed.
struct string_parts {
    VEC(gdbg_tensor *) tensors;
};

static void string_parts_free(struct string_parts *parts) {
    for (size_t i = 0; i < parts->tensors.count; i++) tensor_release(parts->tensors.items[i]);
    free(parts->tensors.items);
}

static gdbg_status *read_region(struct checkpoint *checkpoint, const struct stored_tensor *tensor,
                                const struct region *wanted, gdbg_tensor **out) {
    struct shape shape = region_shape(wanted);
    SCOPED(string_parts) kept = {0};
    AUTO(gdbg_tensor) result = NULL;
    for (const struct stored_piece *piece = tensor->pieces; piece; piece = piece->next) {
        struct region overlap = region_overlap(wanted, &piece->region);
        size_t shared = region_count(&overlap);
        if (!shared) continue;
        AUTO(gdbg_tensor) part = NULL;
        TRY(read_piece(checkpoint, piece, tensor->dtype, &part));
        if (shared == part->count && shared == region_count(wanted)) {
            *out = STEAL(part);
            return NULL;
        }
        if (!result) TRY(tensor_zeros(tensor->dtype, &shape, &result));
        region_copy_overlap(result, wanted, part, &piece->region);
        if (tensor->dtype != DT_STRING) continue;
        TRY(VEC_PUSH(&kept.tensors, part));
        part = NULL;
    }
    if (!result) TRY(tensor_zeros(tensor->dtype, &shape, &result));
    TRY(tensor_seal(result));
    *out = STEAL(result);
    return NULL;
}

gdbg_status *checkpoint_read(struct checkpoint *checkpoint, const struct checkpoint_request *request,
                             gdbg_tensor **out) {
    const struct stored_tensor *tensor = NULL;
    struct region wanted = {0};
    TRY(look_up(checkpoint, request, &tensor, &wanted));
    return status_prefix(read_region(checkpoint, tensor, &wanted, out), "reading '%.*s'", BYTES_ARGS(request->key));
}
