#include "runtime/kernels/reduce/geometry.h"

#include <inttypes.h>

gdbg_status *read_axes(const struct kernel_call *call, axis_set *out) {
    const int64_t *listed = NULL;
    TRY(kernel_ints(call, 1, &listed));
    axis_set axes = 0;
    for (size_t i = 0; i < call->in[1]->count; i++) {
        int axis = 0;
        TRY(shape_axis(listed[i], call->in[0]->shape.rank, &axis));
        if (axes & AXIS(axis)) return INVALID("%s has axis %d twice", kernel_input_name(call, 1), axis);
        axes |= AXIS(axis);
    }
    *out = axes;
    return NULL;
}

gdbg_status *read_axis(const struct kernel_call *call, int *out) {
    int64_t axis = 0;
    TRY(kernel_expect_rank(call, 1, 0));
    TRY(kernel_int(call, 1, &axis));
    return shape_axis(axis, call->in[0]->shape.rank, out);
}

gdbg_status *read_size(const struct kernel_call *call, int input, int64_t *out) {
    int64_t size = 0;
    TRY(kernel_expect_rank(call, input, 0));
    TRY(kernel_int(call, input, &size));
    if (size < 0) return INVALID("%s must not be negative, but is %" PRId64, kernel_input_name(call, input), size);
    *out = size;
    return NULL;
}

gdbg_status *expect_index_output(const struct kernel_call *call, int slot) {
    enum dtype dtype = call->out_ports[slot].dtype;
    return dtype_is_integer(dtype) ? NULL : INVALID("positions must be integers, not %s", dtype_name(dtype));
}
