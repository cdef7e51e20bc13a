// A tensor seen as lines of elements along some of its axes: what reductions, sorts and scans work on.
#pragma once

#include "src/expr/function.h"

struct lines {
    gdbg_tensor *tensor; // with the chosen axes moved to the end, so that each line is contiguous
    size_t count, length;
    int axes[MAX_RANK]; // the original axis that each now is
    int kept;           // how many were not chosen
};

// `axis` is an integer, a list of them, or None for all.
MUST_USE gdbg_status *lines_open(struct thread_pool *pool, gdbg_tensor *tensor, struct operand axis, struct lines *out);
static inline void lines_free(struct lines *lines) { tensor_release(lines->tensor); }

// A result with one element for each line.
MUST_USE gdbg_status *lines_new_reduced(const struct lines *lines, struct operand keepdims, enum dtype dtype,
                                        gdbg_tensor **out);
// Moves the axes of a result that is laid out like `lines->tensor` back to where they were.
MUST_USE gdbg_status *lines_restore(struct thread_pool *pool, const struct lines *lines, gdbg_tensor **result);

// Reads a line a block at a time: `for (line_start(&reader, ...); line_next(&reader);)`. Ctrl-C cuts it short.
struct line_reader {
    const gdbg_tensor *tensor;
    enum dtype dtype;
    size_t position, end; // of the block's first element, and past the line's last, in the tensor
    size_t count;
    union value_block block;
};

void line_start(struct line_reader *reader, const struct lines *lines, size_t line, enum dtype dtype);
bool line_next(struct line_reader *reader);

// Added to a reduction's `variant`.
enum { SKIPS_NAN = 1 << 8 };

// The dtype of a mean, and the like.
static inline enum dtype fractional_dtype(enum dtype dtype) { return lane_of(dtype) < LANE_REAL ? DT_FLOAT64 : dtype; }
