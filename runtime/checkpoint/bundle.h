// What the reader and the writer of bundles share.
#pragma once

#include "base/arena.h"
#include "runtime/checkpoint/sorted_table.h"

// The number of data files that an index says it has.
MUST_USE gdbg_status *bundle_count_shards(struct sorted_table *index, int *out);

// Strings are stored as their lengths, a checksum of those, and then their bytes. Both that checksum and the entry's
// start from this one, which takes each length as a fixed-width integer.
uint32_t bundle_lengths_crc(const struct bytes *strings, size_t count);
