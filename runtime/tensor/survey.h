// The health of many tensors that are on a device, reduced there and brought back in one copy.
#pragma once

#include "runtime/elements/health.h"
#include "runtime/tensor/residence.h"

enum { SURVEY_CAPACITY = 1 << 16 };

// Zeroed but for `device`, it is empty.
struct survey {
    struct device *device;
    struct tensor_stats *results; // on the device
    size_t count;
};

// Asks, without waiting, for all of a tensor's statistics. With `finiteness_only`, which is much cheaper, the answer is
// good only for stats_are_finite. The survey must have room, and the tensor is not empty and need not outlive the call.
MUST_USE gdbg_status *survey_add(struct survey *survey, const gdbg_tensor *tensor, bool finiteness_only);

// Waits for the `count` answers, in the order of asking, and empties the survey.
MUST_USE gdbg_status *survey_collect(struct survey *survey, struct tensor_stats *out);

void survey_free(struct survey *survey);
