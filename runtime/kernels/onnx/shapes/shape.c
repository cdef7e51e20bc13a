// Ops that read a shape, or give the same elements another.
#include "runtime/kernels/array/reshape.h"
#include "runtime/kernels/onnx/onnx.h"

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

const struct kernel_def onnx_shape_kernels[] = {
    {"Reshape", DT_ANY, reshape_compute, reshape_prepare, ALL_OPSETS},
    {"Shape", DT_ANY, shape_compute, shape_prepare, ALL_OPSETS},
    {0},
};
