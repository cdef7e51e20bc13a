// Lists of integers and of axes, which older opsets hold in attributes and newer ones take as inputs.
#pragma once

#include "runtime/kernels/onnx/onnx.h"

struct int_argument {
    const char *name;
    const int64_t *values;
    size_t count;
    bool given;
};

// The input at `position` if the node has it, and otherwise the attribute `name`.
MUST_USE gdbg_status *onnx_ints(const struct kernel_call *call, int position, const char *name,
                                struct int_argument *out);
// Fails unless the list has `count` elements.
MUST_USE gdbg_status *onnx_expect_count(const struct int_argument *list, size_t count);

struct axes_argument {
    int count;
    int axes[MAX_RANK]; // in the order given, and none negative
    uint32_t set;       // the same, as bits
};

// Axes of a tensor of that rank, none of which may repeat. A list that is not given stands for all, in order.
MUST_USE gdbg_status *onnx_axes(const struct int_argument *list, int rank, struct axes_argument *out);
// Just the bits, for ops to which a repeat makes no difference.
MUST_USE gdbg_status *onnx_axis_set(const struct int_argument *list, int rank, uint32_t *out);

// The axis of input 0 that the attribute `axis` names.
static inline MUST_USE gdbg_status *onnx_axis(const struct kernel_call *call, int *out) {
    return shape_axis(attr_int(call->node, "axis"), call->in[0]->shape.rank, out);
}

// The place of a string attribute's value among `choices`, which end with NULL. It is 0 if the op has no such
// attribute.
MUST_USE gdbg_status *onnx_choice(const struct node *node, const char *name, const char *const *choices, int *out);
// In a row: the params are that place, an int. The attribute's name comes before its choices.
#define CHOICE(...) .prepare = onnx_choice_prepare, .data = ((const char *const[]){__VA_ARGS__, NULL})
MUST_USE gdbg_status *onnx_choice_prepare(struct kernel_setup *setup);
