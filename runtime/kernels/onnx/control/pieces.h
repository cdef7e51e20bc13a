// Cutting a tensor along an axis, and putting pieces together. What these give is sealed, and is made on the call's
// device if it has one that suits the dtype.
#pragma once

#include "runtime/kernels/kernel.h"

// The caller has checked that it lies within the tensor.
struct tensor_piece {
    int axis;
    int64_t begin, length;
    bool drops_axis; // the length is 1
};

// A view, if its elements lie together.
MUST_USE gdbg_status *piece_cut(const struct kernel_call *call, gdbg_tensor *whole, struct tensor_piece piece,
                                gdbg_tensor **out);

struct joining {
    gdbg_tensor *const *items; // at least one
    size_t count;
    int64_t axis; // of the result; it may count from the end
    bool is_new_axis, is_reversed;
};

// Checks the axis, the dtypes and the shapes.
MUST_USE gdbg_status *pieces_join(const struct kernel_call *call, const struct joining *joining, gdbg_tensor **out);
