// Unsigned codes of 2, 4 or 8 bits, packed into bytes with the first in the lowest bits.
#pragma once

#include "runtime/kernels/kernel.h"

#include <inttypes.h>

static inline unsigned packed_code(const uint8_t *bytes, size_t index, size_t bits) {
    return bytes[index * bits / 8] >> index * bits % 8 & ((1U << bits) - 1);
}

// The zero point where there is none.
static inline float middle_code(size_t bits) { return (float)(1U << (bits - 1)); }

static inline MUST_USE gdbg_status *packed_bits_attr(const struct node *node, size_t *out) {
    int64_t bits = attr_int(node, "bits");
    if (bits != 2 && bits != 4 && bits != 8) return INVALID("bits is %" PRId64 ", not 2, 4 or 8", bits);
    *out = (size_t)bits;
    return NULL;
}
