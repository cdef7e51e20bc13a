// The ranges of values that `pt -r` highlights.
#pragma once

#include "runtime/tensor/tensor.h"

// A zeroed one holds nothing.
struct ranges {
    gdbg_tensor *bounds; // pairs of doubles, both ends included
};

// "[lo,hi]" or "[[lo,hi],[lo,hi]]", for a tensor of `dtype`.
MUST_USE gdbg_status *ranges_parse(const char *text, enum dtype dtype, struct ranges *out);
void ranges_free(struct ranges *ranges);

// NaN and Inf are in no range.
bool ranges_hold(const struct ranges *ranges, const gdbg_tensor *tensor, size_t index);
size_t ranges_count(const struct ranges *ranges, const gdbg_tensor *tensor);
