// Slices with strides, as NumPy writes them: finding the elements that one names, then reading or writing them.
#pragma once

#include "runtime/kernels/kernel.h"

// Bit i of each mask concerns entry i of begin, end and strides.
struct slice_masks {
    uint32_t begin, end, ellipsis, new_axis, shrink;
};

// Part of a dense array. The offset, and the step along each axis of `shape`, count the array's elements.
struct slice_box {
    struct shape shape;
    int64_t offset, steps[MAX_RANK];
};

// A `prepare` whose params are the node's `struct slice_masks`.
MUST_USE gdbg_status *strided_slice_prepare(struct kernel_setup *setup);

// `bounds` is begin, end and strides, which ops take as neighbouring inputs. shape_count must accept `whole`.
MUST_USE gdbg_status *strided_slice_resolve(const struct shape *whole, gdbg_tensor *const bounds[3],
                                            const struct slice_masks *masks, struct slice_box *out);

// The box that is all of an array.
void slice_box_whole(const struct shape *whole, struct slice_box *out);

// Outputs the elements of `whole` in the box.
MUST_USE gdbg_status *slice_box_output(struct kernel_call *call, int slot, gdbg_tensor *whole,
                                       const struct slice_box *box);

// Whether a value of this shape broadcasts to the box.
MUST_USE gdbg_status *slice_box_check_value(const struct slice_box *box, const struct shape *value);
// Writes a checked `value` into the box of `target`, which has the same dtype and is the caller's to change.
MUST_USE gdbg_status *slice_box_assign(const struct kernel_call *call, gdbg_tensor *target, const struct slice_box *box,
                                       const gdbg_tensor *value);
