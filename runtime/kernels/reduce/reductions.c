// Sum, Max, All and their like, L2Loss and BiasAddGrad.
#include "runtime/kernels/array/move.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/reduce/kernels.h"
#include "runtime/tensor/convert.h"

#include <float.h>
#include <math.h>
#include <stdalign.h>

struct reduction_params {
    bool keep_dims, channels_first;
};

gdbg_status *reduction_prepare(struct kernel_setup *setup) {
    struct reduction_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->keep_dims = attr_bool(setup->node, "keep_dims");
    params->channels_first = bytes_is(attr_string(setup->node, "data_format"), "NCHW");
    return NULL;
}

// For the dtypes whose limits a double holds exactly.
static double finite_limit(enum dtype dtype, bool highest) {
    static const double largest[DT_COUNT] = {
        [DT_FLOAT16] = 65504, [DT_BFLOAT16] = 0x1.fep127, [DT_FLOAT32] = FLT_MAX, [DT_FLOAT64] = DBL_MAX};
    double range = ldexp(1, 8 * (int)dtype_size(dtype));
    switch (dtype_kind(dtype)) {
    case KIND_BOOL: return highest;
    case KIND_UNSIGNED: return highest ? range - 1 : 0;
    case KIND_SIGNED: return highest ? range / 2 - 1 : -range / 2;
    default: return highest ? largest[dtype] : -largest[dtype];
    }
}

void output_identity(const struct kernel_call *call, const struct reducer *reducer, bool finite) {
    gdbg_tensor *out = call->out[0];
    enum dtype declared = call->node->outputs[0].dtype;
    const void *identity = reducer->fold->identity;
    alignas(double) char element[sizeof(double)];
    if (reducer->extreme && (dtype_is_float(declared) ? finite : declared != reducer->dtype)) {
        double limit = finite_limit(declared, reducer->extreme < 0);
        convert_elements(element, reducer->dtype, &limit, DT_FLOAT64, 1);
        identity = element;
    }
    move_repeat(call->pool, out->data, identity, dtype_size(out->dtype), out->count);
}

// For a reducer of a wider dtype than the node's, which keeps the sum in an integer mean from wrapping.
static gdbg_status *reduce_wider(struct kernel_call *call, const struct reducer *reducer, axis_set axes) {
    gdbg_tensor *out = call->out[0];
    AUTO(gdbg_tensor) wide = NULL;
    char *results = NULL;
    TRY(tensor_convert(call->in[0], reducer->dtype, &wide));
    TRY(SCRATCH(call, results, out->count * dtype_size(reducer->dtype)));
    TRY(reduce_axes(call, reducer, results, wide->data, &wide->shape, axes));
    convert_elements(out->data, out->dtype, results, reducer->dtype, out->count);
    return NULL;
}

static gdbg_status *reduce_input(struct kernel_call *call, axis_set axes, bool keep_dims) {
    const struct reducer *reducer = call->def->data;
    gdbg_tensor *input = call->in[0];
    struct shape shape;
    reduced_shape(&input->shape, axes, keep_dims, &shape);
    bool unchanged = input->count == shape_span(&shape, 0, shape.rank) && !reducer->fold->then;
    if (unchanged) return kernel_output_reshaped(call, 0, input, &shape);
    TRY(kernel_output(call, 0, &shape));
    if (call->device)
        return launch_reduction(call, (enum reduction)call->device_kernel->variant, call->out[0], input, input->shape,
                                axes);
    if (input->count == 0 && reducer->extreme) {
        output_identity(call, reducer, false);
        return NULL;
    }
    if (dtype_size(reducer->dtype) > dtype_size(input->dtype)) return reduce_wider(call, reducer, axes);
    return reduce_axes(call, reducer, call->out[0]->data, input->data, &input->shape, axes);
}

gdbg_status *reduction_compute(struct kernel_call *call) {
    const struct reduction_params *params = call->params;
    axis_set axes = 0;
    TRY(read_axes(call, &axes));
    return reduce_input(call, axes, params->keep_dims);
}

gdbg_status *whole_reduction_compute(struct kernel_call *call) { return reduce_input(call, ~(axis_set)0, false); }

gdbg_status *bias_grad_compute(struct kernel_call *call) {
    const struct reduction_params *params = call->params;
    TRY(kernel_expect_min_rank(call, 0, 2));
    return reduce_input(call, ~AXIS(params->channels_first ? 1 : call->in[0]->shape.rank - 1), false);
}

const struct kernel_def bool_reduction_kernels[] = {
    {"All", DT_ANY, reduction_compute, reduction_prepare, .data = &reducers_u8.min},
    {"Any", DT_ANY, reduction_compute, reduction_prepare, .data = &reducers_u8.max},
    {0},
};
