#include "runtime/kernels/array/fill.h"

#include "runtime/kernels/device/launch.h"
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

// The output is full of the other value.
static gdbg_status *launch_hot_places(const struct kernel_call *call, const struct one_hot *one_hot, size_t inner) {
    size_t count = call->in[0]->count, depth = (size_t)one_hot->depth;
    int64_t *places = NULL;
    AUTO(gdbg_tensor) on = NULL;
    TRY(SCRATCH(call, places, count));
    for (size_t i = 0; i < count; i++) {
        size_t hot = (size_t)one_hot->indices[i];
        places[i] = hot < depth ? (int64_t)((i / inner * depth + hot) * inner + i % inner) : -1;
    }
    TRY(tensor_from(call->out[0]->dtype, SCALAR_SHAPE, one_hot->on, &on));
    return launch_scatter(call->device, call->out[0], on, (struct row_routes){places, NULL, count, 1},
                          (struct scatter_job){COMBINE_ASSIGN, .repeats = true});
}

gdbg_status *one_hot_output(struct kernel_call *call, const struct one_hot *one_hot) {
    if (one_hot->depth < 0) return INVALID("depth must not be negative, but is %" PRId64, one_hot->depth);
    const gdbg_tensor *in = call->in[0];
    struct shape shape = in->shape;
    shape.rank = one_hot->axis;
    TRY(shape_append(&shape, one_hot->depth));
    TRY(shape_append_span(&shape, &in->shape, one_hot->axis, in->shape.rank));
    TRY(move_output_filled(call, 0, &shape, one_hot->off));
    const gdbg_tensor *out = call->out[0];
    size_t depth = (size_t)one_hot->depth, inner = shape_span(&shape, one_hot->axis + 1, shape.rank);
    if (call->device) return launch_hot_places(call, one_hot, inner);
    for (size_t first = 0; first < in->count; first += inner) {
        for (size_t i = 0; i < inner; i++) {
            size_t hot = (size_t)one_hot->indices[first + i];
            if (hot >= depth) continue;
            move_row(tensor_element(out, first * depth + hot * inner + i), one_hot->on, dtype_size(out->dtype));
        }
    }
    return NULL;
}

static gdbg_status *one_hot_compute(struct kernel_call *call) {
    int64_t axis = *(const int64_t *)call->params;
    int rank = call->in[0]->shape.rank;
    if (axis < -1 || axis > rank) return INVALID("axis must be from -1 to %d, but is %" PRId64, rank, axis);
    for (int input = 1; input <= 3; input++) TRY(kernel_expect_rank(call, input, 0));
    for (int input = 2; input <= 3; input++) TRY(tensor_fetch(call->in[input]));
    struct one_hot one_hot = {.axis = axis < 0 ? rank : (int)axis, .on = call->in[2]->data, .off = call->in[3]->data};
    TRY(kernel_int(call, 1, &one_hot.depth));
    TRY(kernel_ints(call, 0, &one_hot.indices));
    return one_hot_output(call, &one_hot);
}

const struct kernel_def array_fill_kernels[] = {
    {"Fill", DT_ANY, fill_compute, DEVICE_MOVES},
    {"Empty", DT_ANY, empty_compute},
    {"ZerosLike", DT_ANY, zeros_like_compute, DEVICE_MOVES},
    {"OnesLike", DT_ANY, ones_like_compute, DEVICE_MOVES},
    {"OneHot", DT_ANY, one_hot_compute, move_prepare_int, .data = "axis", DEVICE_MOVES},
    {0},
};
