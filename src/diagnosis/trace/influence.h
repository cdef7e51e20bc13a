// Which elements of an input one output element is computed from, for any op that gdbg can run. The kernel is run on
// small numbers, with NaN in some of them.
#pragma once

#include "runtime/kernels/registry.h"
#include "src/diagnosis/trace/trace.h"

#include <math.h>

// Between -2 and 2, where it cannot overflow, and in the same order as it was.
static inline double tame_number(double number) {
    return fabs(number) > 1 ? copysign(2 - 1 / fabs(number), number) : number;
}

// Orders numbers; the greatest comes first.
struct influence_ranking {
    double (*strength)(double number, int context);
    int context;
};

// Sets `*index` to the first element of the input, by the ranking, that goes into `output`, or to NO_INDEX if none
// does. On entry it is the first of them all, and it stays so if the op cannot tell.
MUST_USE gdbg_status *find_strongest_influence(const struct kernel_registry *registry, struct element output, int input,
                                               struct influence_ranking ranking, size_t *index);
