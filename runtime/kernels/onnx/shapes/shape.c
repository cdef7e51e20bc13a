// Ops that read a shape, or give the same elements another.
#include "runtime/kernels/array/reshape.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/shapes/arguments.h"

#include <inttypes.h>

struct axis_range {
    int64_t start, end;
};

static gdbg_status *shape_prepare(struct kernel_setup *setup) {
    struct axis_range *range = NULL;
    TRY(KERNEL_PARAMS(setup, range));
    range->start = attr_int(setup->node, "start");
    range->end = node_attr(setup->node, "end") ? attr_int(setup->node, "end") : MAX_RANK;
    return NULL;
}

static int64_t clamp_axis(int64_t axis, int rank) { return axis < 0 ? MAX(axis + rank, 0) : MIN(axis, rank); }

static gdbg_status *shape_compute(struct kernel_call *call) {
    const struct axis_range *range = call->params;
    const struct shape *shape = &call->in[0]->shape;
    int64_t start = clamp_axis(range->start, shape->rank), end = clamp_axis(range->end, shape->rank);
    return kernel_output_from(call, 0, SHAPE(MAX(end - start, 0)), shape->dims + start);
}

struct reshape_params {
    bool allows_zero;   // if not, a 0 stands for the input's size
    struct shape shape; // before opset 5
};

static gdbg_status *reshape_prepare(struct kernel_setup *setup) {
    struct reshape_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->allows_zero = attr_int(setup->node, "allowzero");
    const struct attr *dims = attr_list(setup->node, "shape", ATTR_INT);
    for (int i = 0; i < dims->count; i++) TRY(shape_append(&params->shape, dims->ints[i]));
    return NULL;
}

static gdbg_status *reshape_compute(struct kernel_call *call) {
    const struct reshape_params *params = call->params;
    const struct shape *from = &call->in[0]->shape;
    struct shape shape = params->shape;
    if (call->in_count > 1) TRY(kernel_shape(call, 1, &shape));
    for (int i = 0; i < shape.rank && !params->allows_zero; i++) {
        if (shape.dims[i]) continue;
        if (i >= from->rank)
            return INVALID("a 0 in the new shape copies dimension %d, which %s lacks", i, SHAPE_TEXT(from));
        shape.dims[i] = from->dims[i];
    }
    TRY(reshape_infer(from, &shape));
    return kernel_output_reshaped(call, 0, call->in[0], &shape);
}

static gdbg_status *size_compute(struct kernel_call *call) {
    return kernel_output_from(call, 0, SCALAR_SHAPE, &(int64_t){(int64_t)call->in[0]->count});
}

static gdbg_status *flatten_compute(struct kernel_call *call) {
    const struct shape *from = &call->in[0]->shape;
    int axis = from->rank;
    if (attr_int(call->node, "axis") != from->rank) TRY(onnx_axis(call, &axis));
    return kernel_output_reshaped(
        call, 0, call->in[0], SHAPE((int64_t)shape_span(from, 0, axis), (int64_t)shape_span(from, axis, from->rank)));
}

static gdbg_status *squeeze_compute(struct kernel_call *call) {
    const struct shape *from = &call->in[0]->shape;
    struct int_argument axes;
    uint32_t set = 0;
    TRY(onnx_ints(call, 1, "axes", &axes));
    TRY(onnx_axis_set(&axes, from->rank, &set));
    struct shape shape = {0};
    for (int i = 0; i < from->rank; i++) {
        bool dropped = set ? set >> i & 1 : from->dims[i] == 1;
        if (dropped && from->dims[i] != 1)
            return INVALID("cannot squeeze axis %d of %s: its size is %" PRId64 ", not 1", i, SHAPE_TEXT(from),
                           from->dims[i]);
        if (!dropped) shape.dims[shape.rank++] = from->dims[i];
    }
    return kernel_output_reshaped(call, 0, call->in[0], &shape);
}

static gdbg_status *unsqueeze_compute(struct kernel_call *call) {
    struct int_argument list;
    struct axes_argument added;
    struct shape shape = call->in[0]->shape;
    TRY(onnx_ints(call, 1, "axes", &list));
    for (size_t i = 0; i < list.count; i++) TRY(shape_append(&shape, 1));
    TRY(onnx_axes(&list, shape.rank, &added));
    const int64_t *next = call->in[0]->shape.dims;
    for (int i = 0; i < shape.rank; i++) shape.dims[i] = added.set >> i & 1 ? 1 : *next++;
    return kernel_output_reshaped(call, 0, call->in[0], &shape);
}

const struct kernel_def onnx_shape_kernels[] = {
    {"Flatten", DT_ANY, flatten_compute, ALL_OPSETS, DEVICE_PASSES_ON},
    {"Reshape", DT_ANY, reshape_compute, reshape_prepare, ALL_OPSETS, DEVICE_PASSES_ON},
    {"Shape", DT_ANY, shape_compute, shape_prepare, ALL_OPSETS, DEVICE_PASSES_ON},
    {"Size", DT_ANY, size_compute, ALL_OPSETS, DEVICE_PASSES_ON},
    {"Squeeze", DT_ANY, squeeze_compute, ALL_OPSETS, DEVICE_PASSES_ON},
    {"Unsqueeze", DT_ANY, unsqueeze_compute, ALL_OPSETS, DEVICE_PASSES_ON},
    {0},
};
