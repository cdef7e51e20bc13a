// The loops of this family see images with their channels last (NHWC, NDHWC). NCHW and NCDHW are transposed around
// them.
#pragma once

#include "runtime/kernels/kernel.h"

// Whether the node's `data_format` has the channels before the spatial axes.
bool layout_is_channels_first(const struct node *node);

// `shape`, of rank 2 or more and in the node's layout, with its channels last.
struct shape layout_channels_last(const struct shape *shape, bool channels_first);
// The reverse.
struct shape layout_of_node(const struct shape *shape, bool channels_first);

// Which inputs and outputs are images, a bit for each. Their ranks have been checked.
struct images {
    bool channels_first;
    uint32_t inputs, outputs;
};

typedef gdbg_status *channels_last_fn(struct kernel_call *call, const void *geometry);

// Calls `compute`, which takes and makes images with their channels last.
MUST_USE gdbg_status *layout_compute(struct kernel_call *call, struct images images, channels_last_fn *compute,
                                     const void *geometry);
