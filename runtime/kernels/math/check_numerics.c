// CheckNumerics, which passes its input on unless it holds a NaN or an infinity.
#include "runtime/kernels/kernel.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/stats.h"

#include <inttypes.h>
#include <math.h>

struct check_numerics_params {
    struct bytes message;
};

static gdbg_status *check_numerics_prepare(struct kernel_setup *setup) {
    struct check_numerics_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    params->message = attr_string(setup->node, "message");
    return NULL;
}

static gdbg_status *check_numerics_compute(struct kernel_call *call) {
    const struct check_numerics_params *params = call->params;
    gdbg_tensor *tensor = call->in[0];
    if (!dtype_is_float(tensor->dtype)) return INVALID("tensor must be of floats, not %s", dtype_name(tensor->dtype));
    if (tensor_is_finite(call->pool, tensor)) {
        kernel_forward(call, 0, tensor);
        return NULL;
    }
    struct tensor_stats stats;
    tensor_measure(call->pool, tensor, &stats);
    size_t first = 0;
    while (first + 1 < tensor->count && isfinite(tensor_double_at(tensor, first))) first++;
    struct shape at = shape_coordinates(&tensor->shape, first);
    return INVALID("%s: the tensor has %" PRIu64 " NaN, %" PRIu64 " -Inf and %" PRIu64 " +Inf values, the first at %s",
                   params->message.data, stats.nan, stats.neg_inf, stats.pos_inf, SHAPE_TEXT(&at));
}

const struct kernel_def check_numerics_kernels[] = {
    {"CheckNumerics", DT_ANY, check_numerics_compute, check_numerics_prepare},
    {"CheckNumericsV2", DT_ANY, check_numerics_compute, check_numerics_prepare},
    {0},
};
