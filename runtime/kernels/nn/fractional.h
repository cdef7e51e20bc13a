// Fractional pooling (Graham, 2014) cuts images into cells of two sizes, at random. This is the geometry.
#pragma once

#include "runtime/device/window_axis.h"
#include "runtime/kernels/kernel.h"

// Of rows, then of columns.
struct fractional_cells {
    struct shape in_shape, out_shape;
    const int64_t *cuts[2]; // one more than there are cells
    bool overlapping;       // a cell has the first pixel of the next too
};

MUST_USE gdbg_status *fractional_prepare(struct kernel_setup *setup);

// Draws the cuts for input 0, and makes all three outputs. The first is left for the caller to fill.
MUST_USE gdbg_status *fractional_draw(struct kernel_call *call, struct fractional_cells *out);

// For a gradient, whose last three inputs are that of the results and the cuts.
MUST_USE gdbg_status *fractional_read(const struct kernel_call *call, const struct shape *images,
                                      struct fractional_cells *out);

static inline struct interval fractional_cell(const struct fractional_cells *cells, int axis, int64_t index) {
    const int64_t *cuts = cells->cuts[axis];
    return (struct interval){cuts[index], MIN(cuts[index + 1] + cells->overlapping, cells->in_shape.dims[1 + axis])};
}
