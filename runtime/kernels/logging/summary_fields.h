// Writing the fields of a Summary (proto/event.proto).
#pragma once

#include "proto/event.fields.h"
#include "proto/wire.h"

// Starts a Value, which wire_end finishes.
static inline size_t summary_begin_value(struct text *out, struct bytes tag) {
    size_t start = wire_begin(out, SUMMARY_VALUE);
    if (tag.size) wire_add_bytes(out, SUMMARY_VALUE_TAG, tag);
    return start;
}
