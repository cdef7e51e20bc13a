// Writes PNG files in memory.
#pragma once

#include "base/status.h"
#include "base/text.h"

enum { RASTER_MOST_PIXELS = 1 << 29 };

struct raster {
    size_t height, width; // neither is 0
    size_t channels;      // 1 for grey, 2 with alpha, 3 for RGB, 4 with alpha
    uint8_t *levels;      // [height, width, channels]
    bool sixteen_bits;    // each level is a uint16_t
    int effort;           // 1 more than zlib's level, or 0 for its usual one
};

// Appends the file to `out`. It fails only for lack of memory.
MUST_USE gdbg_status *raster_add_png(const struct raster *raster, struct text *out);
