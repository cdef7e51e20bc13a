// Tells a file's format from its content.
#pragma once

#include "base/bytes.h"
#include "base/status.h"

#include <protobuf-c/protobuf-c.h>

enum file_kind {
    FILE_GRAPH_DEF,
    FILE_META_GRAPH,
    FILE_SAVED_MODEL,
    FILE_ONNX,
    FILE_EVENTS,
    FILE_CHECKPOINT, // a table, or the text that names a folder's latest checkpoint
};

struct file_format {
    enum file_kind kind;
    const char *name;                              // for people
    const ProtobufCMessageDescriptor *text_schema; // NULL unless the file is text
};

// Looks only at the outline, so that a file which is truncated or corrupt further in is still recognised. For any other
// file the error says what it is, if it can.
MUST_USE gdbg_status *detect_format(struct bytes file, struct file_format *out);
