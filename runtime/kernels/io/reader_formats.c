#include "runtime/kernels/io/reader_formats.h"

#include "proto/record.h"

static void next_line(const struct reader_format *format, const struct data_file *file, struct reader_cursor *cursor,
                      struct file_record *out) {
    do {
        out->found = data_file_line(file, &cursor->offset, &out->value);
    } while (out->found && ++cursor->number <= format->header_lines);
    out->position = cursor->number;
}

static gdbg_status *next_fixed_length(const struct reader_format *format, struct data_file *file,
                                      struct reader_cursor *cursor, struct file_record *out) {
    struct bytes rest;
    if (cursor->number == 0 && format->header_bytes) {
        TRY(data_file_view(file, format->header_bytes - 1, 1, &rest));
        if (rest.size == 0) {
            return status_new(GDBG_OUT_OF_RANGE, "%s: it is shorter than its header of %zu bytes", data_file_path(file),
                              format->header_bytes);
        }
        cursor->offset = format->header_bytes;
    }
    size_t needed = format->record_bytes + format->footer_bytes;
    TRY(data_file_view(file, cursor->offset, needed, &rest));
    out->found = rest.size >= needed;
    out->value = (struct bytes){rest.data, format->record_bytes};
    out->position = cursor->number++;
    cursor->offset += format->hop_bytes ? format->hop_bytes : format->record_bytes;
    return NULL;
}

static gdbg_status *next_tf_record(struct data_file *file, struct reader_cursor *cursor, struct file_record *out) {
    // One byte more each time, so that damage further on does not cost a record that is whole.
    struct bytes rest = {0};
    for (size_t wanted = 1; record_is_past_end(rest, 0); wanted = rest.size + 1) {
        TRY(data_file_view(file, cursor->offset, wanted, &rest));
        if (rest.size < wanted) break;
    }
    if (rest.size == 0) return NULL;
    size_t size = 0;
    if (!status_ok(record_read(rest, &size, &out->value))) {
        const char *fault = record_is_past_end(rest, 0) ? "is truncated" : "is corrupt: its checksum does not match";
        bool gzipped = cursor->offset == 0 && bytes_start_with(rest, bytes_of("\x1f\x8b"));
        return status_new(GDBG_DATA_LOSS, "%s: the record at byte %zu %s%s", data_file_path(file), cursor->offset,
                          fault, gzipped ? " (the file looks gzipped, but the reader has no compression_type)" : "");
    }
    out->found = true;
    out->position = cursor->offset;
    cursor->offset += size;
    return NULL;
}

gdbg_status *reader_next(const struct reader_format *format, struct bytes name, struct data_file *file,
                         struct reader_cursor *cursor, struct file_record *out) {
    if (format->kind == READER_IDENTITY || format->kind == READER_WHOLE_FILE) {
        *out = (struct file_record){true, name};
        cursor->at_end = true;
        return file ? data_file_view(file, 0, SIZE_MAX, &out->value) : NULL;
    }
    *out = (struct file_record){.has_position = true};
    if (format->kind == READER_TEXT_LINE) next_line(format, file, cursor, out);
    if (format->kind == READER_FIXED_LENGTH) TRY(next_fixed_length(format, file, cursor, out));
    if (format->kind == READER_TF_RECORD) TRY(next_tf_record(file, cursor, out));
    cursor->at_end = !out->found;
    return NULL;
}
