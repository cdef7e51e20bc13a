// What each input of an ONNX model is for, as far as the nodes that read it, and else its name, can tell.
#pragma once

#include "runtime/graph/consumers.h"

enum input_use {
    USE_UNKNOWN,
    USE_ROWS, // token ids, or others that pick rows of a table
    USE_TOKEN_TYPES,
    USE_POSITIONS,
    USE_KEEPING_MASK, // true or 1 where there is something to attend to
    USE_HIDING_MASK,  // true at padding, or a float that is added to the scores
    USE_CACHE,        // keys or values of earlier steps, to which the model appends
    USE_LENGTHS,      // of the sequences that another input holds
    USE_PAST_LENGTH,
    USE_TOTAL_LENGTH, // with the cache's
    USE_LAST_POSITION,
    USE_SCALE,
    USE_SAMPLE_RATE,
    USE_STEPS, // of a loop
};

struct input_purpose {
    enum input_use use;
    int64_t rows; // of the smallest table that it indexes; 0 if there is none
    int axis;     // along which a cache grows
};

MUST_USE gdbg_status *input_purpose_of(const struct declared_value *input, const struct consumers *consumers,
                                       struct input_purpose *out);
