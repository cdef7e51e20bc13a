// Tests a filter on tensors that are on a device without bringing them back or waiting for each: their statistics are
// reduced there, and the tests are put off until all of those can come back together.
#pragma once

#include "runtime/tensor/survey.h"
#include "src/watch/filter.h"

// Zeroed but for `filter` and `survey.device`, it is empty.
struct deferred_tests {
    const struct filter *filter;
    struct survey survey;
    VEC(struct deferred_test) tests;
    struct arena shapes;
};

// Tests a subject whose value need not have been fetched: now if its elements are needed or at hand, and else later.
// Sets `*passed` if this or an earlier one has passed, and otherwise leaves it.
MUST_USE gdbg_status *deferred_tests_add(struct deferred_tests *deferred, const struct subject *subject, bool *passed);
// Does the tests that are left.
MUST_USE gdbg_status *deferred_tests_finish(struct deferred_tests *deferred, bool *passed);

void deferred_tests_free(struct deferred_tests *deferred);
