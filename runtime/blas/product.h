// Matrix products of any size, in tiles on a thread pool. The tiles are chosen from the sizes alone.
#pragma once

#include "runtime/blas/gemm.h"
#include "runtime/threads/pool.h"

// Where one product of a batch lies, in elements from the first one's `a`, `b` and `out`.
struct product_place {
    size_t a, b, out;
};

struct product {
    enum dtype dtype; // one that multiplier_init takes
    struct gemm gemm; // any size may be 0
    size_t count;     // of products in the batch; their outputs do not overlap

    // Product i lies at places[i] or, if that is NULL, at i times `step`.
    const struct product_place *places;
    struct product_place step;
};

// `pool` may be NULL. Work space comes from `arena`.
MUST_USE gdbg_status *product_run(const struct product *product, struct thread_pool *pool, struct arena *arena);
