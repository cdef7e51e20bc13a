// Cutting a tensor along an axis, and putting pieces together. What these give is sealed.
#pragma once

#include "runtime/tensor/tensor.h"
#include "runtime/threads/pool.h"

// The caller has checked that it lies within the tensor.
struct tensor_piece {
    int axis;
    int64_t begin, length;
    bool drops_axis; // the length is 1
};

// A view, if its elements lie together.
MUST_USE gdbg_status *piece_cut(struct thread_pool *pool, gdbg_tensor *whole, struct tensor_piece piece,
                                gdbg_tensor **out);

struct joining {
    gdbg_tensor *const *items; // at least one
    size_t count;
    int64_t axis; // of the result; it may count from the end
    bool is_new_axis, is_reversed;
};

// Checks the axis, the dtypes and the shapes.
MUST_USE gdbg_status *pieces_join(struct thread_pool *pool, const struct joining *joining, gdbg_tensor **out);
