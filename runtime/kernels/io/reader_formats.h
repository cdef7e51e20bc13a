// How each kind of reader cuts a file into records.
#pragma once

#include "runtime/kernels/io/data_file.h"

enum reader_kind { READER_IDENTITY, READER_WHOLE_FILE, READER_TEXT_LINE, READER_FIXED_LENGTH, READER_TF_RECORD };

struct reader_format {
    enum reader_kind kind;
    enum compression compression;
    size_t header_lines;
    size_t header_bytes, record_bytes, footer_bytes, hop_bytes;
};

// A place in one file. It starts zeroed.
struct reader_cursor {
    size_t offset;
    size_t number; // of lines or records passed
    bool at_end;
};

struct file_record {
    bool found;
    struct bytes value; // valid until the file is next read
    bool has_position;  // the key is the file's name, then a colon and `position`
    size_t position;
};

// Finds the next record, or sets cursor->at_end, or both. `file` is NULL for the identity reader.
MUST_USE gdbg_status *reader_next(const struct reader_format *format, struct bytes name, struct data_file *file,
                                  struct reader_cursor *cursor, struct file_record *out);
