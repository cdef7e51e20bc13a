// The small ops that come with the branches of If and Case.
#include "runtime/kernels/kernel.h"
#include "runtime/tensor/convert.h"

struct fake_params {
    const struct shape *shape;
};

static gdbg_status *fake_prepare(struct kernel_setup *setup) {
    struct fake_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->shape = attr_shape(setup->node, "shape");
    return NULL;
}

// Stands in for a value that only another branch computes. An unknown dimension is 0, and an unknown rank a scalar's.
static gdbg_status *fake_param_compute(struct kernel_call *call) {
    const struct fake_params *params = call->params;
    struct shape shape = *params->shape;
    shape.rank = MAX(shape.rank, 0);
    for (int i = 0; i < shape.rank; i++) shape.dims[i] = MAX(shape.dims[i], 0);
    return kernel_output_zeros(call, 0, &shape);
}

static gdbg_status *to_bool_compute(struct kernel_call *call) {
    TRY(kernel_output(call, 0, SCALAR_SHAPE));
    return tensor_truth(call->in[0], call->out[0]->data);
}

const struct kernel_def branch_kernels[] = {
    {"FakeParam", DT_ANY, fake_param_compute, fake_prepare},
    {"ToBool", DT_ANY, to_bool_compute},
    {0},
};
