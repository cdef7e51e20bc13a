// Copies between strided arrays: the one engine under transposing, slicing, reversing, tiling and broadcasting.
#pragma once

#include "runtime/tensor/tensor.h"
#include "runtime/threads/pool.h"

// Twice a tensor's rank, since tiling and block rearrangements split each axis in two.
enum { STRIDED_MAX_RANK = 2 * MAX_RANK };

// A box of elements, with the step along each axis on both sides. Steps count elements, and may be negative; a source
// step of 0 repeats. No two elements may share a destination.
struct strided_box {
    int rank;
    struct strided_axis {
        int64_t size, to_step, from_step;
    } axes[STRIDED_MAX_RANK];
};

// `to` and `from` point at the box's first element. `pool` may be NULL.
void strided_copy(struct thread_pool *pool, void *to, const void *from, size_t element_size,
                  const struct strided_box *box);

// The same box in the fewest axes, but at least two, and with its steps in bytes.
void strided_simplify(const struct strided_box *box, int64_t element_size, struct strided_box *out);

// The steps of a dense row-major array.
void strided_dense_steps(const struct shape *shape, int64_t steps[MAX_RANK]);

// Sets the destination steps so that the box is written densely, in row-major order.
void strided_pack(struct strided_box *box);

// Axis i of the result is axis permutation[i] of `tensor`; the caller has checked the permutation. The result is
// sealed, and is a view when no element moves.
MUST_USE gdbg_status *tensor_transpose(struct thread_pool *pool, gdbg_tensor *tensor, const int *permutation,
                                       gdbg_tensor **out);

// Stretches `tensor` to `shape` by NumPy's rule, or says why it cannot. The result is sealed.
MUST_USE gdbg_status *tensor_broadcast(struct thread_pool *pool, gdbg_tensor *tensor, const struct shape *shape,
                                       gdbg_tensor **out);

// The same two on a device, or in the pool if that is NULL.
struct device;
MUST_USE gdbg_status *tensor_transpose_on(struct device *device, struct thread_pool *pool, gdbg_tensor *tensor,
                                          const int *permutation, gdbg_tensor **out);
MUST_USE gdbg_status *tensor_broadcast_on(struct device *device, struct thread_pool *pool, gdbg_tensor *tensor,
                                          const struct shape *shape, gdbg_tensor **out);
