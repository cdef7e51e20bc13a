// Moving elements without looking at them: what the array kernels have in common.
#pragma once

#include "runtime/kernels/kernel.h"
#include "runtime/tensor/strided.h"
#include "runtime/tensor/transfer.h"

// memcpy for loops whose rows are often a single number.
static ALWAYS_INLINE void move_row(void *to, const void *from, size_t size) {
    switch (size) {
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    default: memcpy(to, from, size);
    }
}

// Copies `rows` runs of `size` bytes, which start `to_step` and `from_step` bytes apart.
void move_rows(struct thread_pool *pool, void *to, size_t to_step, const void *from, size_t from_step, size_t rows,
               size_t size);

// Writes `count` copies of the `size` bytes at `element`.
void move_repeat(struct thread_pool *pool, void *to, const void *element, size_t size, size_t count);

// An output that has `element` everywhere, or zeros if that is NULL.
MUST_USE gdbg_status *move_output_filled(struct kernel_call *call, int slot, const struct shape *shape,
                                         const void *element);

// An element of a tensor, which may be on a device.
struct place {
    const gdbg_tensor *tensor;
    size_t index;
};

// strided_copy, on the call's device if it has one.
static inline MUST_USE gdbg_status *move_box(const struct kernel_call *call, gdbg_tensor *to, size_t to_index,
                                             struct place from, const struct strided_box *box) {
    if (UNLIKELY(call->device)) return transfer_box(call->device, to, to_index, from.tensor, from.index, box);
    strided_copy(call->pool, tensor_element(to, to_index), tensor_element(from.tensor, from.index),
                 dtype_size(to->dtype), box);
    return NULL;
}

// Likewise move_rows. `rows` has their number and the steps between them, and each has `length` elements.
static inline MUST_USE gdbg_status *move_runs(const struct kernel_call *call, gdbg_tensor *to, size_t to_index,
                                              struct place from, struct strided_axis rows, size_t length) {
    if (UNLIKELY(call->device))
        return move_box(call, to, to_index, from, &(struct strided_box){2, {rows, {(int64_t)length, 1, 1}}});
    size_t size = dtype_size(to->dtype);
    move_rows(call->pool, tensor_element(to, to_index), (size_t)rows.to_step * size,
              tensor_element(from.tensor, from.index), (size_t)rows.from_step * size, (size_t)rows.size, length * size);
    return NULL;
}

// Makes a box copy the other way.
static inline void strided_invert(struct strided_box *box) {
    for (struct strided_axis *axis = box->axes; axis < box->axes + box->rank; axis++) {
        *axis = (struct strided_axis){axis->size, axis->from_step, axis->to_step};
    }
}

// Reads `indices` as `count` tuples of coordinates into the first `depth` of `dims`, and gives the row-major position
// of each. A tuple out of bounds is an error, or with `skip_bad` has the position -1.
MUST_USE gdbg_status *move_positions(struct kernel_call *call, const gdbg_tensor *indices, size_t count,
                                     const int64_t *dims, int depth, bool skip_bad, const int64_t **out);

// Whether a node's `bad_indices_policy` is to skip them.
MUST_USE gdbg_status *move_skips_bad_indices(const struct node *node, bool *out);
// A `prepare` whose params are that bool.
MUST_USE gdbg_status *move_prepare_policy(struct kernel_setup *setup);
// A `prepare` whose params are the int64_t attribute that the row's `data` names.
MUST_USE gdbg_status *move_prepare_int(struct kernel_setup *setup);
