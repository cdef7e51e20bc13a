// Sum, Max, All and their like, L2Loss and BiasAddGrad.
#include "runtime/kernels/reduce/kernels.h"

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

void output_identity(const struct kernel_call *call, const struct reducer *reducer, bool finite) {
    reduction_fill_identity(call->pool, reducer, call->node->outputs[0].dtype, finite, call->out[0]);
}

static gdbg_status *reduce_input(struct kernel_call *call, axis_set axes, bool keep_dims) {
    const struct reducer *reducer = call->def->data;
    gdbg_tensor *input = call->in[0];
    struct shape shape;
    reduced_shape(&input->shape, axes, keep_dims, &shape);
    bool unchanged = input->count == shape_span(&shape, 0, shape.rank) && !reducer->fold->then;
    if (unchanged) return kernel_output_reshaped(call, 0, input, &shape);
    TRY(kernel_output(call, 0, &shape));
    return reduction_run(CORE_ENV(call),
                         &(struct reduction){reducer, input, axes, call->out[0], call->node->outputs[0].dtype});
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
