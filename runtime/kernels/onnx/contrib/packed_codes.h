// The width of packed codes, as a node gives it.
#pragma once

#include "runtime/elements/packed_codes.h"
#include "runtime/kernels/kernel.h"

#include <inttypes.h>

static inline MUST_USE gdbg_status *packed_bits_attr(const struct node *node, size_t *out) {
    int64_t bits = attr_int(node, "bits");
    if (bits != 2 && bits != 4 && bits != 8) return INVALID("bits is %" PRId64 ", not 2, 4 or 8", bits);
    *out = (size_t)bits;
    return NULL;
}
