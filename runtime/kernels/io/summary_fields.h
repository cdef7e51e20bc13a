// Field numbers of Summary and its parts (proto/event.proto).
#pragma once

#include "proto/wire.h"

enum { SUMMARY_VALUE = 1 };
enum {
    VALUE_TAG = 1,
    VALUE_SCALAR = 2,
    VALUE_IMAGE = 4,
    VALUE_HISTOGRAM = 5,
    VALUE_NODE_NAME = 7,
    VALUE_TENSOR = 8,
    VALUE_METADATA = 9
};
enum { IMAGE_HEIGHT = 1, IMAGE_WIDTH, IMAGE_CHANNELS, IMAGE_PNG };
enum {
    HISTOGRAM_MIN = 1,
    HISTOGRAM_MAX,
    HISTOGRAM_COUNT,
    HISTOGRAM_SUM,
    HISTOGRAM_SUM_OF_SQUARES,
    HISTOGRAM_LIMITS,
    HISTOGRAM_BUCKETS
};

// Starts a Value, which wire_end finishes.
static inline size_t summary_begin_value(struct text *out, struct bytes tag) {
    size_t start = wire_begin(out, SUMMARY_VALUE);
    if (tag.size) wire_add_bytes(out, VALUE_TAG, tag);
    return start;
}
