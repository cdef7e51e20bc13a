// What the tables of the reducing family refer to. Unless a comment says otherwise, a row's `data` is its reducer.
#pragma once

#include "runtime/kernels/reduce/geometry.h"

MUST_USE gdbg_status *reduction_prepare(struct kernel_setup *setup);
MUST_USE gdbg_status *reduction_compute(struct kernel_call *call);
MUST_USE gdbg_status *whole_reduction_compute(struct kernel_call *call);
MUST_USE gdbg_status *bias_grad_compute(struct kernel_call *call);

// Fills output 0 with what a reduction starts from. For a maximum or minimum, that is the far end of the range of the
// node's own dtype, which may be narrower than the reducer's; `finite` stops it short of an infinity.
void output_identity(const struct kernel_call *call, const struct reducer *reducer, bool finite);

MUST_USE gdbg_status *segment_compute(struct kernel_call *call);
MUST_USE gdbg_status *unsorted_segment_compute(struct kernel_call *call);
MUST_USE gdbg_status *sparse_segment_compute(struct kernel_call *call);
MUST_USE gdbg_status *sparse_segment_grad_compute(struct kernel_call *call);
enum { BINCOUNT_DENSE = 1 }; // the variant of a row that counts a matrix row by row
MUST_USE gdbg_status *bincount_prepare(struct kernel_setup *setup);
MUST_USE gdbg_status *bincount_compute(struct kernel_call *call);
MUST_USE gdbg_status *ragged_bincount_compute(struct kernel_call *call);
MUST_USE gdbg_status *sparse_bincount_compute(struct kernel_call *call);

// Some neighbouring columns of an array, each of `length` elements (at least 1) that are `step` elements apart.
struct strip {
    const void *in;
    size_t columns, length;
    ptrdiff_t step;
};
enum { MOST_STRIP_COLUMNS = 256 };

// The row's `loop` writes the running results of each column, laid out as the input is.
typedef void scan_loop(void *out, const struct strip *strip);
// The row's `data` is the result for no elements.
MUST_USE gdbg_status *scan_prepare(struct kernel_setup *setup);
MUST_USE gdbg_status *scan_compute(struct kernel_call *call);
MUST_USE gdbg_status *scan_along(struct kernel_call *call, int axis);

// The row's `loop` writes the position of each column's best element.
typedef void search_loop(int64_t *out, const struct strip *strip);
MUST_USE gdbg_status *search_compute(struct kernel_call *call);
// Fills `out` with a position for each column of input 0, seen as `split`. With `from_end` the last of equals wins.
void search_columns(const struct kernel_call *call, struct axis_split split, bool from_end, gdbg_tensor *out);
// Output 0 is those positions along an axis, which must not be empty.
MUST_USE gdbg_status *search_along(struct kernel_call *call, int axis, bool keep_dims, bool from_end);
