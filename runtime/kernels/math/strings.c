// Comparing and joining strings, element by element.
#include "runtime/kernels/math/elementwise.h"
#include "runtime/tensor/strided.h"

static void compare(const struct element_row *row, bool when_equal) {
    const struct bytes *x = row->in[0], *y = row->in[1];
    uint8_t *out = row->out;
    for (size_t i = 0; i < row->count; i++) out[i] = bytes_equal(x[i], y[i]) == when_equal;
}

static void equal_row(const struct element_row *row) { compare(row, true); }
static void not_equal_row(const struct element_row *row) { compare(row, false); }

static gdbg_status *join_compute(struct kernel_call *call) {
    struct shape shape;
    TRY(shape_broadcast(&call->in[0]->shape, &call->in[1]->shape, &shape));
    AUTO(gdbg_tensor) left = NULL;
    AUTO(gdbg_tensor) right = NULL;
    TRY(tensor_broadcast(call->pool, call->in[0], &shape, &left));
    TRY(tensor_broadcast(call->pool, call->in[1], &shape, &right));
    TRY(kernel_output(call, 0, &shape));
    const struct bytes *x = left->data, *y = right->data;
    struct bytes *out = call->out[0]->data;
    for (size_t i = 0; i < left->count; i++) {
        char *joined = NULL;
        TRY(SCRATCH(call, joined, x[i].size + y[i].size));
        memory_copy(joined, x[i].data, x[i].size);
        memory_copy(joined + x[i].size, y[i].data, y[i].size);
        out[i] = (struct bytes){.data = joined, .size = x[i].size + y[i].size};
    }
    return NULL;
}

const struct kernel_def string_math_kernels[] = {
    {"Add", DT_STRING, join_compute},
    {"Equal", DT_STRING, equality_compute, equality_prepare, ROW(equal)},
    {"NotEqual", DT_STRING, equality_compute, equality_prepare, ROW(not_equal)},
    {0},
};
