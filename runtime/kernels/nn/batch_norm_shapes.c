#include "runtime/kernels/nn/batch_norm.h"

enum { INPUTS_CHECKED = 5, FIRST_RUNNING_INPUT = 3 };

gdbg_status *batch_norm_prepare(struct kernel_setup *setup) {
    const struct node *node = setup->node;
    struct batch_norm_params *params = NULL;
    TRY(KERNEL_PARAMS(setup, params));
    bool fused = setup->def->variant != BATCH_NORM_GLOBAL;
    *params = (struct batch_norm_params){
        .epsilon = attr_float(node, fused ? "epsilon" : "variance_epsilon"),
        .average_factor = attr_float(node, "exponential_avg_factor"),
        .training = attr_bool(node, "is_training"),
        .channels_first = layout_is_channels_first(node),
        .scales = fused || attr_bool(node, "scale_after_normalization"),
    };
    if (node_attr(node, "U") && attr_type(node, "U") != DT_FLOAT32)
        return INVALID("U must be float32, not %s", dtype_name(attr_type(node, "U")));
    return NULL;
}

gdbg_status *batch_norm_shapes(const struct kernel_call *call, struct batch_norm *out) {
    const struct batch_norm_params *params = call->params;
    enum batch_norm_form form = call->def->variant;
    const struct shape *shape = &call->in[0]->shape;
    if (shape->rank != 5 || form == BATCH_NORM_GLOBAL) TRY(kernel_expect_rank(call, 0, 4));
    if (form == BATCH_NORM_FUSED_GRAD) TRY(kernel_expect_same_shape(call, 0, 1));
    struct shape images = layout_channels_last(shape, params->channels_first);
    int64_t channels = images.dims[images.rank - 1];
    bool reads_running = form != BATCH_NORM_FUSED || !params->training || params->average_factor != 1;
    for (int i = form == BATCH_NORM_FUSED_GRAD ? 2 : 1; i < INPUTS_CHECKED; i++) {
        bool read = i < FIRST_RUNNING_INPUT || reads_running;
        TRY(read ? kernel_expect_shape(call, i, SHAPE(channels)) : kernel_expect_rank(call, i, 1));
    }
    *out = (struct batch_norm){shape_span(&images, 0, images.rank - 1), (size_t)channels};
    return NULL;
}
