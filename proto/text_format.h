// Protobuf's text format (.pbtxt). Text is turned into the wire format, so that readers need know only that one.
#pragma once

#include "base/file.h"
#include "base/text.h"

#include <protobuf-c/protobuf-c.h>

// Appends the message that the file spells out. A field that the descriptor lacks is skipped if TensorFlow knows it
// (unused_fields.h), and else an error. An error gives the line and column. The file's pages are given back as they are
// read.
MUST_USE gdbg_status *text_format_encode(const ProtobufCMessageDescriptor *descriptor, const struct mapped_file *file,
                                         struct text *out);

// Whether the text starts with the name of one of the descriptor's fields.
bool text_format_starts(const ProtobufCMessageDescriptor *descriptor, struct bytes text);
