// TFRecord files: records end to end, each with its length and checksums.
#pragma once

#include "base/text.h"

// Points `record` at the record at `*offset`, and moves the offset past it. OutOfRange at the end of the file, and
// DataLoss if the record is cut short or fails a checksum.
MUST_USE gdbg_status *record_read(struct bytes file, size_t *offset, struct bytes *record);

// Whether the file ends before a whole record at `offset`: the way to read a log that may still be growing.
bool record_is_past_end(struct bytes file, size_t offset);

// Whether the file starts with a record's header.
bool record_starts(struct bytes file);

// Failure is remembered by the text.
void record_append(struct text *file, struct bytes record);
