// TensorFlow's batch normalisation and its gradient.
#include "runtime/kernels/cores/batch_norm.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/kernel.h"
#include "runtime/kernels/nn/fusion.h"
#include "runtime/kernels/nn/window_attrs.h"
#include "runtime/tensor/convert.h"

#include <math.h>

// A row's `variant`, which says where its inputs are.
enum batch_norm_form { BATCH_NORM_FUSED, BATCH_NORM_FUSED_GRAD, BATCH_NORM_GLOBAL };

// The ports of the fused ops.
enum { IN_X, IN_SCALE, IN_OFFSET, IN_MEAN, IN_VARIANCE, INPUTS_CHECKED };
enum { OUT_Y, OUT_RUNNING_MEAN, OUT_RUNNING_VARIANCE, OUT_MEAN, OUT_VARIANCE, OUT_UNUSED };

struct batch_norm_params {
    float epsilon;
    float average_factor; // the weight of this batch in the running statistics
    bool training, channels_first;
    bool scales; // false if the scale input is to be ignored
    struct fusion fusion;
};

static gdbg_status *batch_norm_prepare(struct kernel_setup *setup) {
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
    if (!op_find_attr(node->op, "activation_mode")) return NULL;
    if (node->input_count > INPUTS_CHECKED + 1) return INVALID("num_side_inputs must be 0 or 1");
    TRY(fusion_add_step(&params->fusion, attr_string(node, "activation_mode")));
    if (params->fusion.adds_bias || params->fusion.normalises) return INVALID("activation_mode is no activation");
    params->fusion.adds_tensor = node->input_count > INPUTS_CHECKED;
    return NULL;
}

// Checks the shapes, and describes input `x` and the epsilon.
static gdbg_status *describe(const struct kernel_call *call, int x, struct batch_norm *out) {
    const struct batch_norm_params *params = call->params;
    enum batch_norm_form form = call->def->variant;
    const struct shape *shape = &call->in[0]->shape;
    if (shape->rank != 5 || form == BATCH_NORM_GLOBAL) TRY(kernel_expect_rank(call, 0, 4));
    if (form == BATCH_NORM_FUSED_GRAD) TRY(kernel_expect_same_shape(call, 0, 1));
    *out = batch_norm_of(call->in[x], params->channels_first ? 1 : shape->rank - 1);
    out->epsilon = params->epsilon;
    bool reads_running = form != BATCH_NORM_FUSED || !params->training || params->average_factor != 1;
    for (int i = form == BATCH_NORM_FUSED_GRAD ? 2 : 1; i < INPUTS_CHECKED; i++) {
        bool read = i < IN_MEAN || reads_running;
        TRY(read ? kernel_expect_shape(call, i, SHAPE((int64_t)out->channels)) : kernel_expect_rank(call, i, 1));
    }
    return NULL;
}

static gdbg_status *output_normalised(struct kernel_call *call, const struct batch_norm *norm) {
    TRY(kernel_output_in_place(call, 0, &norm->x->shape, 1));
    return batch_norm_apply(CORE_ENV(call), norm, call->out[0]);
}

static gdbg_status *global_compute(struct kernel_call *call) {
    const struct batch_norm_params *params = call->params;
    struct batch_norm norm;
    TRY(describe(call, 0, &norm));
    norm.mean = call->in[1];
    norm.variance = call->in[2];
    norm.offset = call->in[3];
    norm.scale = params->scales ? call->in[4] : NULL;
    return output_normalised(call, &norm);
}

static gdbg_status *fused_compute(struct kernel_call *call) {
    const struct batch_norm_params *params = call->params;
    gdbg_tensor *const *in = call->in, **out = call->out;
    struct batch_norm norm;
    TRY(describe(call, IN_X, &norm));
    bool measures = params->training || norm.x->count == 0;
    for (int slot = OUT_RUNNING_MEAN; slot <= OUT_VARIANCE; slot++) {
        if (measures)
            TRY(kernel_output(call, slot, &in[IN_SCALE]->shape));
        else
            kernel_forward(call, slot, in[slot == OUT_RUNNING_MEAN || slot == OUT_MEAN ? IN_MEAN : IN_VARIANCE]);
    }
    norm.mean = out[OUT_MEAN];
    norm.variance = out[OUT_VARIANCE];
    norm.scale = in[IN_SCALE];
    norm.offset = in[IN_OFFSET];
    if (measures) {
        struct running_statistics running = {params->average_factor, .unbiased = true,      in[IN_MEAN],
                                             in[IN_VARIANCE],        out[OUT_RUNNING_MEAN], out[OUT_RUNNING_VARIANCE]};
        TRY(batch_norm_measure(CORE_ENV(call), &norm));
        TRY(batch_norm_average(CORE_ENV(call), &norm, &running));
    }
    if (call->out_count > OUT_UNUSED) TRY(tensor_zeros(DT_FLOAT32, SCALAR_SHAPE, &out[OUT_UNUSED]));
    if (params->fusion.adds_tensor) {
        TRY(kernel_expect_same_shape(call, IN_X, INPUTS_CHECKED));
        call->expiring = 0; // the side input may be x itself
    }
    TRY(output_normalised(call, &norm));
    return fusion_apply(call, &params->fusion, INPUTS_CHECKED, 0);
}

static gdbg_status *gradient_compute(struct kernel_call *call) {
    const struct batch_norm_params *params = call->params;
    struct batch_norm norm;
    TRY(describe(call, 1, &norm));
    norm.scale = call->in[2];
    norm.mean = call->in[3];
    norm.variance = call->in[4];
    for (int slot = 1; slot < call->out_count; slot++)
        TRY(kernel_output(call, slot, slot <= 2 ? &norm.scale->shape : SHAPE(0)));
    TRY(kernel_output_in_place(call, 0, &norm.x->shape, call->device ? 0 : 1));
    struct batch_norm_gradients gradients = {params->training, call->in[0], call->out[0], call->out[1], call->out[2]};
    return batch_norm_gradient(CORE_ENV(call), &norm, &gradients);
}

static void set_element(gdbg_tensor *tensor, size_t index, double value) {
    convert_elements(tensor_element(tensor, index), tensor->dtype, &value, DT_FLOAT64, 1);
}

// The inputs are x, the mean, the variance, the scale and the gradient. The outputs are the gradients of x, the mean,
// the variance, the offset and the scale.
static gdbg_status *global_gradient_compute(struct kernel_call *call) {
    const struct batch_norm_params *params = call->params;
    gdbg_tensor *const *in = call->in, **out = call->out;
    TRY(kernel_expect_rank(call, 0, 4));
    TRY(kernel_expect_same_shape(call, 0, 4));
    const struct shape *vector = SHAPE(in[0]->shape.dims[3]);
    for (int i = 1; i <= 3; i++) TRY(kernel_expect_shape(call, i, vector));
    for (int slot = 0; slot < call->out_count; slot++)
        TRY(kernel_output_zeros(call, slot, slot ? vector : &in[0]->shape));
    enum dtype dtype = in[0]->dtype;
    AUTO(gdbg_tensor) scale = NULL;
    TRY(tensor_from(dtype, vector, in[3]->data, &scale));
    for (size_t i = 0; i < scale->count && !params->scales; i++) set_element(scale, i, 1);
    struct batch_norm norm = batch_norm_of(in[0], 3);
    norm.epsilon = params->epsilon;
    norm.mean = in[1];
    norm.variance = in[2];
    norm.scale = scale;
    TRY(batch_norm_gradient(CORE_ENV(call), &norm,
                            &(struct batch_norm_gradients){false, in[4], out[0], out[4], out[3]}));
    for (size_t i = 0; i < scale->count; i++) {
        double factor = tensor_double_at(scale, i), variance = tensor_double_at(in[2], i) + params->epsilon;
        set_element(out[1], i, -tensor_double_at(out[3], i) * factor / sqrt(variance));
        set_element(out[2], i, -tensor_double_at(out[4], i) * factor / (2 * variance));
        if (!params->scales) set_element(out[4], i, 0);
    }
    return NULL;
}

// The fused ops keep their statistics in float32 whatever the images are.
const struct kernel_def batch_norm_kernels[] = {
    {"BatchNormWithGlobalNormalization", DT_FLOAT32, global_compute, batch_norm_prepare, .variant = BATCH_NORM_GLOBAL},
    {"BatchNormWithGlobalNormalization", DT_FLOAT64, global_compute, batch_norm_prepare, .variant = BATCH_NORM_GLOBAL},
    {"FusedBatchNorm", DT_FLOAT32, fused_compute, batch_norm_prepare, .variant = BATCH_NORM_FUSED, DEVICE_COMPUTES},
    {"FusedBatchNormV2", DT_FLOAT32, fused_compute, batch_norm_prepare, .variant = BATCH_NORM_FUSED, DEVICE_COMPUTES},
    {"FusedBatchNormV3", DT_FLOAT32, fused_compute, batch_norm_prepare, .variant = BATCH_NORM_FUSED, DEVICE_COMPUTES},
    {"FusedBatchNormGrad", DT_FLOAT32, gradient_compute, batch_norm_prepare, .variant = BATCH_NORM_FUSED_GRAD,
     DEVICE_COMPUTES},
    {"FusedBatchNormGradV2", DT_FLOAT32, gradient_compute, batch_norm_prepare, .variant = BATCH_NORM_FUSED_GRAD,
     DEVICE_COMPUTES},
    {"FusedBatchNormGradV3", DT_FLOAT32, gradient_compute, batch_norm_prepare, .variant = BATCH_NORM_FUSED_GRAD,
     DEVICE_COMPUTES},
    {"_FusedBatchNormEx", DT_FLOAT32, fused_compute, batch_norm_prepare, .variant = BATCH_NORM_FUSED},
    {"BatchNormWithGlobalNormalizationGrad", DT_FLOAT32, global_gradient_compute, batch_norm_prepare,
     .variant = BATCH_NORM_GLOBAL},
    {"BatchNormWithGlobalNormalizationGrad", DT_FLOAT64, global_gradient_compute, batch_norm_prepare,
     .variant = BATCH_NORM_GLOBAL},
    {0},
};
