// Where a run failed, in the user's terms.
#pragma once

#include "runtime/graph/source.h"

// A zeroed one says nothing.
struct error_place {
    uint64_t run;
    uint64_t step;     // of a captured program
    VEC(int64_t) rows; // of the feeds file: the one that the fault came from, or else those of the batch
    const struct source_frame *source;
};
void error_place_free(struct error_place *place);
