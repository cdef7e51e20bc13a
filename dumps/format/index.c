#include "dumps/format/index.h"

#include "dumps/format/layout.h"
#include "dumps/format/tfdbg_files.h"
#include "proto/record.h"

#include <ctype.h>
#include <inttypes.h>

void index_add_item(struct text *out, const struct index_item *item) {
    size_t start = wire_begin(out, item->kind);
    for (uint32_t i = 1; i < MOST_ITEM_FIELDS; i++) {
        if (item->numbers[i]) wire_add_varint(out, i, item->numbers[i]);
        if (item->strings[i].data) wire_add_bytes(out, i, item->strings[i]);
    }
    wire_end(out, start);
}

gdbg_status *index_reader_open(struct index_reader *reader, const char *path) {
    enum { MOST_DIGITS = 6 };
    TRY(regular_file_open(path, &reader->file));
    struct bytes file = reader->file->bytes;
    size_t first = strlen(INDEX_HEADING), at = first;
    int version = 0;
    for (; at < MIN(file.size, first + MOST_DIGITS) && isdigit((unsigned char)file.data[at]); at++)
        version = version * 10 + (file.data[at] - '0');
    if (!bytes_start_with(file, bytes_of(INDEX_HEADING)) || !version || at == file.size || file.data[at] != '\n')
        return status_new(GDBG_DATA_LOSS, "%s: it is not the index of a dump", path);
    if (version > INDEX_VERSION) {
        return status_new(GDBG_UNIMPLEMENTED, "%s: a newer gdbg wrote it, in format %d; this one reads up to format %d",
                          path, version, INDEX_VERSION);
    }
    reader->offset = at + 1;
    return NULL;
}

void index_reader_free(struct index_reader *reader) {
    mapped_file_close(reader->file);
    free(reader->devices.items);
    free(reader->disk_names.items);
}

static gdbg_status *decode_item(const struct wire_field *encoded, struct index_item *item) {
    if (encoded->type != WIRE_BYTES || encoded->number > ITEM_END)
        return INDEX_DAMAGED("it has an item of kind %" PRIu32, encoded->number);
    item->kind = (enum item_kind)encoded->number;
    struct wire_reader fields = wire_read(encoded->bytes);
    for (struct wire_field field; wire_next(&fields, &field);) {
        if (field.number >= MOST_ITEM_FIELDS) continue;
        if (field.type == WIRE_BYTES)
            item->strings[field.number] = field.bytes;
        else
            item->numbers[field.number] = field.value;
    }
    return wire_status(&fields);
}

static gdbg_status *check_reference(const char *what, uint64_t number, size_t count) {
    return number && number <= count ? NULL : INDEX_DAMAGED("it refers to %s %" PRIu64 " of %zu", what, number, count);
}

static gdbg_status *note_item(struct index_reader *reader, const struct index_item *item) {
    if ((item->kind == ITEM_RUN) != (reader->start == 0))
        return INDEX_DAMAGED("it must describe its run first, and once");
    struct bytes disk_name = item->strings[item->strings[NAMED_ON_DISK].data ? NAMED_ON_DISK : NAMED_NODE];
    switch (item->kind) {
    case ITEM_RUN:
        reader->run = item->numbers[RUN_NUMBER];
        reader->start = item->numbers[RUN_START];
        return reader->start ? NULL : INDEX_DAMAGED("its run has no time");
    case ITEM_DEVICE: return VEC_PUSH(&reader->devices, item->strings[DEVICE_NAME]);
    case ITEM_NODE:
        if (!disk_name_is_safe(disk_name)) return INDEX_DAMAGED("a node's files would lie outside its folder");
        return VEC_PUSH(&reader->disk_names, disk_name);
    case ITEM_END: return NULL;
    case ITEM_TENSOR: TRY(check_reference("device", item->numbers[TENSOR_DEVICE], reader->devices.count)); break;
    default: break;
    }
    return check_reference("node", item->numbers[EDGE_NODE], reader->disk_names.count);
}

gdbg_status *index_next(struct index_reader *reader, struct index_item *item) {
    *item = (struct index_item){ITEM_NONE};
    struct wire_field field;
    while (!wire_next(&reader->items, &field)) {
        TRY(wire_status(&reader->items));
        if (record_is_past_end(reader->file->bytes, reader->offset)) return NULL;
        struct bytes record = {0};
        TRY(status_prefix(record_read(reader->file->bytes, &reader->offset, &record), "the index is damaged"));
        reader->items = wire_read(record);
    }
    TRY(decode_item(&field, item));
    return note_item(reader, item);
}

bool index_item_path(const struct index_reader *reader, const struct index_item *item, struct text *path) {
    const uint64_t *numbers = item->numbers;
    if (item->kind == ITEM_RUN) {
        layout_metadata_path(path, reader->run, reader->start);
    } else if (item->kind == ITEM_DEVICE) {
        layout_graph_path(path, item->strings[DEVICE_NAME], reader->start);
    } else if (item->kind == ITEM_TENSOR && numbers[TENSOR_FILE_SIZE]) {
        layout_tensor_path(path, reader->devices.items[numbers[TENSOR_DEVICE] - 1],
                           reader->disk_names.items[numbers[EDGE_NODE] - 1], numbers[EDGE_SLOT],
                           reader->start + numbers[TENSOR_TIME]);
    } else {
        return false;
    }
    return !path->failed;
}
