// The characters that are never shown as they are, since they would act on the terminal or on the text round them.
#pragma once

#include "base/compiler.h"

static inline bool is_control_character(uint32_t code) {
    if (code < 0xa0) return code < 0x20 || code >= 0x7f;
    return code == 0x061c || code == 0x200e || code == 0x200f || // marks of direction
           (code >= 0x2028 && code <= 0x202e) ||                 // ends of lines and paragraphs, embeddings, overrides
           (code >= 0x2066 && code <= 0x206f);                   // isolates, and switches for mirroring and shaping
}
