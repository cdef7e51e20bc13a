// What the quantizing ops share: a tensor has one range of values, or one for each channel along an axis.
#pragma once

#include "runtime/kernels/kernel.h"

enum { NO_CHANNEL_AXIS = -1 };

// The elements come in runs of `run`, which belong to each of `count` channels in turn.
struct channels {
    size_t count, run;
};

MUST_USE gdbg_status *channels_along(const struct shape *shape, int64_t axis, struct channels *out);

// Checks that inputs `minimum` and `minimum + 1` have a value for each channel.
MUST_USE gdbg_status *channels_expect_ranges(const struct kernel_call *call, int minimum, int64_t axis,
                                             struct channels channels);

// Maps `count` elements of one channel, given its record.
typedef void channel_fn(const void *record, const void *in, void *out, size_t count);

// `records` has `record_size` bytes for each channel. `out` may be `in`.
void channels_map(struct thread_pool *pool, struct channels channels, channel_fn *map, const void *records,
                  size_t record_size, const gdbg_tensor *in, gdbg_tensor *out);

// A NaN stays one.
#define CLAMP_TO_RANGE(x, low, high) ((x) > (high) ? MAX(low, high) : MAX(low, x))
