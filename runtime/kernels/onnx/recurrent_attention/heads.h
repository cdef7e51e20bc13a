// The queries, keys or values of attention: a vector for each item of the batch, head and position, in any layout.
#pragma once

#include "runtime/kernels/cores/core.h"
#include "runtime/kernels/onnx/recurrent_attention/arguments.h"

struct heads {
    void *data;
    enum dtype dtype;
    size_t batch, count, length, size;           // `count` heads, at `length` positions, of `size` elements each
    size_t batch_step, head_step, position_step; // in elements

    // Where a device finds them: from element `first` of the tensor on. Only on the CPU may there be no tensor.
    const gdbg_tensor *tensor;
    size_t first;
};

static inline void *heads_vector(const struct heads *heads, size_t item, size_t head, size_t position) {
    size_t index = item * heads->batch_step + head * heads->head_step + position * heads->position_step;
    return (char *)heads->data + index * dtype_size(heads->dtype);
}

// Of a tensor [batch, count, length, size], or of such a part of one that starts at element `first`.
struct heads heads_at(const gdbg_tensor *tensor, size_t first, const struct shape *shape);
struct heads heads_in_planes(const gdbg_tensor *tensor);
// Of a tensor [batch, length, width], in each of whose rows they lie side by side from `column` on.
struct heads heads_in_rows(const gdbg_tensor *tensor, size_t column, size_t count, size_t size);

// Of an input of rank 4, or of rank 3 with rows that are shared among as many heads as the attribute says.
MUST_USE gdbg_status *heads_of_input(const struct kernel_call *call, int position, const char *count_attr,
                                     struct heads *out);

// Makes output 0, of rank 3 or 4, for a vector of `size` elements in place of each of `like`.
MUST_USE gdbg_status *heads_output(struct kernel_call *call, int rank, const struct heads *like, size_t size,
                                   struct heads *out);

// Copies all of `from` to the positions of `to` from `position` on.
MUST_USE gdbg_status *heads_copy(const struct core_env *env, const struct heads *to, size_t position,
                                 const struct heads *from);

// Replaces `*heads` with a copy in the scratch arena, which the kernel may change. Only on the CPU.
MUST_USE gdbg_status *heads_unshare(struct kernel_call *call, enum dtype dtype, struct heads *heads);

// Replaces `*heads` with those of the optional input `past` followed by its own. They are the optional output
// `present`, which a device needs if there is a `past`.
MUST_USE gdbg_status *heads_extend_cache(struct kernel_call *call, int past, int present, struct heads *heads);

// Checks that the three go together, with a whole number of query heads for each key head.
MUST_USE gdbg_status *heads_check(const struct heads *queries, const struct heads *keys, const struct heads *values);
