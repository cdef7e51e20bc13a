// Cross products of the three-element rows of two tensors.
#include "runtime/elements/elem.h"
#include "runtime/kernels/kernel.h"

static gdbg_status *cross_compute(struct kernel_call *call) {
    const struct shape *shape = &call->in[0]->shape;
    TRY(kernel_expect_min_rank(call, 0, 1));
    TRY(kernel_expect_same_shape(call, 1, 0));
    if (shape->dims[shape->rank - 1] != 3)
        return status_new(GDBG_FAILED_PRECONDITION, "a cross product needs rows of 3 elements, but the shape is %s",
                          SHAPE_TEXT(shape));
    TRY(kernel_output(call, 0, shape));
    const elem *a = call->in[0]->data, *b = call->in[1]->data;
    elem *out = call->out[0]->data;
    for (size_t row = 0; row < call->in[0]->count; row += 3) {
        for (size_t i = 0; i < 3; i++) {
            size_t next = row + (i + 1) % 3, last = row + (i + 2) % 3;
            out[row + i] = a[next] * b[last] - a[last] * b[next];
        }
    }
    return NULL;
}

const struct kernel_def TYPED(cross_kernels)[] = {
    {"Cross", ELEM_DTYPE, cross_compute},
    {0},
};
