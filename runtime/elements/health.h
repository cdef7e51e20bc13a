// What is known of a tensor's elements without the elements.
#pragma once

#include "base/compiler.h"

// Bools count as 0 and 1. A complex element is NaN if either part is, else infinite if either part is (with that part's
// sign), and otherwise counts as its magnitude. A tensor that is not numeric has zeros throughout.
struct tensor_stats {
    uint64_t nan, neg_inf, negative, zero, positive, pos_inf;
    double min, max, mean, std; // of the finite elements, NaN if there are none; `std` divides by their number
};

FORMULA bool stats_are_finite(const struct tensor_stats *stats) {
    return !(stats->nan | stats->neg_inf | stats->pos_inf);
}
FORMULA uint64_t stats_finite_count(const struct tensor_stats *stats) {
    return stats->negative + stats->zero + stats->positive;
}
FORMULA void stats_add_counts(struct tensor_stats *into, const struct tensor_stats *from) {
    into->nan += from->nan;
    into->neg_inf += from->neg_inf;
    into->negative += from->negative;
    into->zero += from->zero;
    into->positive += from->positive;
    into->pos_inf += from->pos_inf;
}
