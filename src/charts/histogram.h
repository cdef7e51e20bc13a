// How many elements of a tensor lie in each of a few ranges with round ends.
#pragma once

#include "runtime/tensor/stats.h"
#include "src/charts/image.h"
#include "src/charts/scale.h"
#include "src/page/page.h"

enum { MOST_BINS = 200 };

struct bin {
    double low, high; // `high` is not included, unless the two are equal
    uint64_t count;
    char low_label[NUMBER_SIZE], high_label[NUMBER_SIZE];
};

struct histogram {
    struct tensor_stats stats;
    bool logarithmic;     // the bins are powers of ten, on either side of one for zero
    VEC(struct bin) bins; // rising and adjacent; none if nothing is finite
};
void histogram_free(struct histogram *histogram);

// The tensor is real, and `out` has only its `stats` set. There will be up to about `wanted` bins. The automatic scale
// is logarithmic if a linear one would lump together nearly all that is not zero.
MUST_USE gdbg_status *histogram_count(struct thread_pool *pool, const gdbg_tensor *tensor, int wanted,
                                      enum scale_choice choice, struct histogram *out);

// After a row of titles, one for each bin and for each kind of element that is not finite.
void histogram_rows(const struct histogram *histogram, struct screen screen, struct page *page);
MUST_USE gdbg_status *histogram_image(const struct histogram *histogram, const char *title, struct image *out);
