// The dimensions that a shape error is about, and where each came from.
#pragma once

#include "runtime/kernels/registry.h"
#include "src/diagnosis/trace/trace.h"

// One axis of one of a step's inputs.
struct odd_dimension {
    int input, axis;
};

struct odd_dimensions {
    VEC(struct odd_dimension) list;
    bool exact; // changing any one of them mends the op; otherwise they are merely those of the shape that it refuses
};
void odd_dimensions_free(struct odd_dimensions *odd_dimensions);

// `step` has failed with `message`. Finds none if that was not for its inputs' shapes.
MUST_USE gdbg_status *find_odd_dimensions(const struct kernel_registry *registry, const struct trace_step *step,
                                          const char *message, struct odd_dimensions *out);

struct dimension {
    struct trace_value *value;
    int axis;
};

static inline int64_t dimension_size(struct dimension dimension) {
    return dimension.value->shape->dims[dimension.axis];
}

// The least suspect first. A size that the graph fixes was checked when the graph was built.
enum birth {
    BIRTH_BATCH,    // the first axis of a feed, which is free to have any size
    BIRTH_FIXED,    // by a constant, a variable or a declared shape
    BIRTH_FED,      // where the placeholder leaves it open
    BIRTH_COMPUTED, // by an op, from other sizes
    BIRTH_MOVED,    // it is a feed's, but an op has made the batch another axis, or another axis the batch
    BIRTH_INFERRED, // for the -1 of a Reshape
};

struct lineage {
    enum birth birth;
    struct dimension first; // where it has that size for the first time
    struct dimension moved; // of BIRTH_MOVED: in the output of the op that moved it
};

struct lineage trace_dimension(struct dimension dimension);
