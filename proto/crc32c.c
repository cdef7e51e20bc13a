#include "proto/crc32c.h"

#include <isa-l/crc.h>

enum { LARGEST_STEP = 1 << 30 }; // the library counts bytes in an int

uint32_t crc32c_extend(uint32_t crc, struct bytes bytes) {
    for (size_t done = 0; done < bytes.size; done += LARGEST_STEP) {
        crc = ~crc32_iscsi((unsigned char *)bytes.data + done, (int)MIN(bytes.size - done, LARGEST_STEP), ~crc);
    }
    return crc;
}

bool crc32c_matches(uint32_t stored, uint32_t crc) { return stored == crc32c_mask(crc); }
