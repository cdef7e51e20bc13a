// Tests a filter on tensors that are on a device without bringing them back or waiting for each: their statistics are
// reduced there, and the tests are put off until all of those can come back together.
#pragma once

#include "runtime/tensor/survey.h"
#include "src/watch/filter.h"

// Zeroed but for `filter` and `survey.device`, it is empty.
struct device_filter {
    const struct filter *filter;
    struct survey survey;
    VEC(struct pending_test) tests;
    struct arena shapes;
};

// Tests a subject whose value need not have been fetched: now if its elements are needed or at hand, and else later.
// Sets `*passed` if this or an earlier one has passed, and otherwise leaves it.
MUST_USE gdbg_status *device_filter_add(struct device_filter *self, const struct filter_subject *subject, bool *passed);
// Does the tests that are left.
MUST_USE gdbg_status *device_filter_finish(struct device_filter *self, bool *passed);

void device_filter_free(struct device_filter *self);
