// A tensor's health, in one pass over its elements.
#pragma once

#include "runtime/tensor/tensor.h"
#include "runtime/threads/pool.h"

// Bools count as 0 and 1. A complex element is NaN if either part is, else infinite if either part is (with that part's
// sign), and otherwise counts as its magnitude. A tensor that is not numeric has zeros throughout.
struct tensor_stats {
    uint64_t nan, neg_inf, negative, zero, positive, pos_inf;
    double min, max, mean, std; // of the finite elements, NaN if there are none; `std` divides by their number
};

// The result does not depend on `pool`, which may be NULL.
void tensor_measure(struct thread_pool *pool, const gdbg_tensor *tensor, struct tensor_stats *out);

// Whether there is no NaN or infinity. Much cheaper than measuring, and remembered by the tensor.
bool tensor_is_finite(struct thread_pool *pool, gdbg_tensor *tensor);

static inline bool stats_are_finite(const struct tensor_stats *stats) {
    return !(stats->nan | stats->neg_inf | stats->pos_inf);
}
static inline uint64_t stats_finite_count(const struct tensor_stats *stats) {
    return stats->negative + stats->zero + stats->positive;
}
