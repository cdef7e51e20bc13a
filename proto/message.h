// Whole messages, as the structs that protoc-c generates.
#pragma once

#include "base/arena.h"
#include "base/text.h"

#include <protobuf-c/protobuf-c.h>

// `out` is the address of a pointer to the descriptor's struct, which lives in `arena` and borrows nothing from
// `bytes`. A message that is malformed, or nested deeply enough to threaten the stack, is DataLoss.
MUST_USE gdbg_status *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *descriptor,
                                     struct bytes bytes, void *out);

// Appends the encoded message. Failure is remembered by the text.
void message_pack(const ProtobufCMessage *message, struct text *out);

static inline struct bytes message_bytes(ProtobufCBinaryData field) {
    return (struct bytes){(const char *)field.data, field.len};
}
