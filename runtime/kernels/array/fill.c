// Ops that make a tensor out of one or two values.
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/move.h"
#include "runtime/tensor/convert.h"

#include <inttypes.h>

static gdbg_status *fill_compute(struct kernel_call *call) {
    struct shape shape;
    TRY(kernel_shape(call, 0, &shape));
    // Old graphs give a vector of one.
    if (!shape_equal(&call->in[1]->shape, SHAPE(1))) TRY(kernel_expect_rank(call, 1, 0));
    if (call->in[1]->data) return move_output_filled(call, 0, &shape, call->in[1]->data);
    TRY(kernel_output(call, 0, &shape)); // the value is on the device, and fetching it would mean waiting
    return move_box(call, call->out[0], 0, (struct place){call->in[1]},
                    &(struct strided_box){1, {{(int64_t)call->out[0]->count, 1, 0}}});
}

// Zeros even without `init`, so that runs repeat.
static gdbg_status *empty_compute(struct kernel_call *call) {
    struct shape shape;
    TRY(kernel_expect_rank(call, 0, 1));
    TRY(kernel_shape(call, 0, &shape));
    return kernel_output_zeros(call, 0, &shape);
}

static gdbg_status *zeros_like_compute(struct kernel_call *call) {
    const gdbg_tensor *x = call->in[0];
    if (dtype_kind(x->dtype) == KIND_OPAQUE) return INVALID("%s has no zero", dtype_name(x->dtype));
    return kernel_output_zeros(call, 0, &x->shape);
}

static gdbg_status *ones_like_compute(struct kernel_call *call) {
    const gdbg_tensor *x = call->in[0];
    if (!dtype_is_numeric(x->dtype)) return INVALID("%s has no one", dtype_name(x->dtype));
    max_align_t one;
    convert_elements(&one, x->dtype, &(int32_t){1}, DT_INT32, 1);
    return move_output_filled(call, 0, &x->shape, &one);
}

static gdbg_status *one_hot_shape(const struct kernel_call *call, int *axis, struct shape *shape) {
    const struct shape *indices = &call->in[0]->shape;
    int64_t given = *(const int64_t *)call->params, depth = 0;
    if (given < -1 || given > indices->rank) {
        return INVALID("axis must be from -1 to %d, but is %" PRId64, indices->rank, given);
    }
    for (int input = 1; input <= 3; input++) TRY(kernel_expect_rank(call, input, 0));
    TRY(kernel_int(call, 1, &depth));
    if (depth < 0) return INVALID("depth must not be negative, but is %" PRId64, depth);
    *axis = given < 0 ? indices->rank : (int)given;
    *shape = *indices;
    shape->rank = *axis;
    TRY(shape_append(shape, depth));
    return shape_append_span(shape, indices, *axis, indices->rank);
}

static gdbg_status *one_hot_compute(struct kernel_call *call) {
    int axis = 0;
    struct shape shape;
    const int64_t *indices = NULL;
    TRY(one_hot_shape(call, &axis, &shape));
    TRY(kernel_ints(call, 0, &indices));
    TRY(move_output_filled(call, 0, &shape, call->in[3]->data));
    const gdbg_tensor *on = call->in[2];
    size_t depth = (size_t)shape.dims[axis], inner = shape_span(&shape, axis + 1, shape.rank);
    for (size_t first = 0; first < call->in[0]->count; first += inner) {
        for (size_t i = 0; i < inner; i++) {
            size_t hot = (size_t)indices[first + i];
            if (hot >= depth) continue;
            move_row(tensor_element(call->out[0], first * depth + hot * inner + i), on->data, tensor_size(on));
        }
    }
    return NULL;
}

const struct kernel_def array_fill_kernels[] = {
    {"Fill", DT_ANY, fill_compute, DEVICE_MOVES},
    {"Empty", DT_ANY, empty_compute},
    {"ZerosLike", DT_ANY, zeros_like_compute, DEVICE_MOVES},
    {"OnesLike", DT_ANY, ones_like_compute, DEVICE_MOVES},
    {"OneHot", DT_ANY, one_hot_compute, move_prepare_int, .data = "axis"},
    {0},
};
