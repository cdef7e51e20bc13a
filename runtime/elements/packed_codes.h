// Unsigned codes of 2, 4 or 8 bits, packed into bytes with the first in the lowest bits.
#pragma once

#include "base/compiler.h"

FORMULA unsigned packed_code(const uint8_t *bytes, size_t index, size_t bits) {
    return bytes[index * bits / 8] >> index * bits % 8 & ((1U << bits) - 1);
}

// The zero point where there is none.
FORMULA float middle_code(size_t bits) { return (float)(1U << (bits - 1)); }
