// The checksum of records and checkpoints.
#pragma once

#include "base/bytes.h"

// The CRC-32C of the bytes that gave `crc` (0 for none), followed by `bytes`.
uint32_t crc32c_extend(uint32_t crc, struct bytes bytes);

// Files store a CRC scrambled, because the CRC of data that holds its own CRC is weak.
static inline uint32_t crc32c_mask(uint32_t crc) { return ((crc >> 15) | (crc << 17)) + 0xa282ead8U; }

static inline uint32_t crc32c_masked(struct bytes bytes) { return crc32c_mask(crc32c_extend(0, bytes)); }

// Whether `stored` is the scrambled form of `crc`. Every reader asks here, so that the fuzzers can waive the check.
bool crc32c_matches(uint32_t stored, uint32_t crc);
