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

gdbg_status *batch_norm_fused(struct kernel_call *call, channels_last_fn *forward, channels_last_fn *gradient) {
    const struct batch_norm_params *params = call->params;
    struct batch_norm shapes;
    TRY(batch_norm_shapes(call, &shapes));
    bool is_grad = call->def->variant == BATCH_NORM_FUSED_GRAD;
    struct images images = {params->channels_first, .inputs = is_grad ? 1U << 0 | 1U << 1 : 1U << 0, .outputs = 1};
    return layout_compute(call, images, is_grad ? gradient : forward, &shapes);
}

gdbg_status *batch_norm_output_statistics(struct kernel_call *call, const struct batch_norm *shapes,
                                          batch_statistics_fn *measure) {
    const struct batch_norm_params *params = call->params;
    if (params->training || call->in[IN_X]->count == 0) {
        TRY(measure(call, shapes));
    } else {
        for (int slot = OUT_RUNNING_MEAN; slot <= OUT_VARIANCE; slot++)
            kernel_forward(call, slot, call->in[slot == OUT_RUNNING_MEAN || slot == OUT_MEAN ? IN_MEAN : IN_VARIANCE]);
    }
    return call->out_count > OUT_UNUSED ? tensor_zeros(DT_FLOAT32, SCALAR_SHAPE, &call->out[OUT_UNUSED]) : NULL;
}

gdbg_status *batch_norm_output_zero_gradients(struct kernel_call *call) {
    for (int slot = 1; slot < call->out_count; slot++)
        TRY(kernel_output_zeros(call, slot, slot <= 2 ? &call->in[2]->shape : SHAPE(0)));
    return NULL;
}
