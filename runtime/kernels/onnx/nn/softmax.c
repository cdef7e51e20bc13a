// Softmax, LogSoftmax, and the two losses over classes.
#include "runtime/kernels/cores/softmax.h"
#include "runtime/kernels/onnx/nn/support.h"

#include <inttypes.h>

enum { IS_LOG = 1, TO_LAST_AXIS = 2 }; // the bits of a variant

static gdbg_status *softmax_compute(struct kernel_call *call) {
    struct softmax softmax = {call->in[0], .is_log = call->def->variant & IS_LOG};
    const struct shape *shape = &softmax.logits->shape;
    TRY(shape_axis(attr_int(call->node, "axis"), shape->rank, &softmax.first_axis));
    softmax.end_axis = call->def->variant & TO_LAST_AXIS ? shape->rank : softmax.first_axis + 1;
    TRY(kernel_output_in_place(call, 0, shape, softmax.is_log ? 0 : 1));
    softmax.out = call->out[0];
    return softmax_run(CORE_ENV(call), &softmax);
}

struct loss_attrs {
    enum { LOSS_EACH, LOSS_SUM, LOSS_MEAN } reduction;
    const struct attr *ignored; // may be NULL
};

static gdbg_status *loss_prepare(struct kernel_setup *setup) {
    struct loss_attrs *attrs = NULL;
    TRY(KERNEL_PARAMS(setup, attrs));
    struct bytes name = attr_string(setup->node, "reduction");
    attrs->ignored = node_attr(setup->node, "ignore_index");
    attrs->reduction = bytes_is(name, "sum") ? LOSS_SUM : bytes_is(name, "mean") ? LOSS_MEAN : LOSS_EACH;
    if (attrs->reduction != LOSS_EACH || bytes_is(name, "none")) return NULL;
    return INVALID("reduction is \"%.*s\", not none, sum or mean", BYTES_ARGS(name));
}

// The inputs are [batch, classes, more...], labels of [batch, more...], and perhaps a weight for each class.
static gdbg_status *check_loss(const struct kernel_call *call) {
    const struct shape *scores = &call->in[0]->shape;
    TRY(kernel_expect_min_rank(call, 0, 2));
    struct shape labels = {1, {scores->dims[0]}};
    TRY(shape_append_span(&labels, scores, 2, scores->rank));
    TRY(kernel_expect_shape(call, 1, &labels));
    return onnx_input(call, 2) ? kernel_expect_shape(call, 2, SHAPE(scores->dims[1])) : NULL;
}

static gdbg_status *pick_losses(struct kernel_call *call, const gdbg_tensor *logs) {
    const struct loss_attrs *attrs = call->params;
    const gdbg_tensor *weights = onnx_input(call, 2), *labelled = call->in[1];
    size_t classes = (size_t)logs->shape.dims[1], inner = shape_span(&logs->shape, 2, logs->shape.rank);
    const int64_t *labels = NULL;
    double *losses = NULL, sum = 0, total_weight = 0;
    TRY(kernel_ints(call, 1, &labels));
    TRY(SCRATCH_ZEROED(call, losses, labelled->count));
    for (size_t i = 0; i < labelled->count; i++) {
        if (attrs->ignored && labels[i] == attrs->ignored->ints[0]) continue;
        size_t label = (size_t)labels[i];
        if (label >= classes) {
            struct shape at = shape_coordinates(&labelled->shape, i);
            return INVALID("%s%s is %" PRId64 ", but there are %zu classes", kernel_input_name(call, 1),
                           SHAPE_TEXT(&at), labels[i], classes);
        }
        double weight = weights ? tensor_double_at(weights, label) : 1;
        losses[i] = -weight * tensor_double_at(logs, (i / inner * classes + label) * inner + i % inner);
        sum += losses[i];
        total_weight += weight;
    }
    if (attrs->reduction == LOSS_MEAN) sum /= total_weight;
    bool each = attrs->reduction == LOSS_EACH;
    TRY(kernel_output(call, 0, each ? &labelled->shape : SCALAR_SHAPE));
    convert_elements(call->out[0]->data, call->out[0]->dtype, each ? losses : &sum, DT_FLOAT64, call->out[0]->count);
    return NULL;
}

static gdbg_status *likelihood_loss_compute(struct kernel_call *call) {
    TRY(check_loss(call));
    return pick_losses(call, call->in[0]);
}

static gdbg_status *cross_entropy_compute(struct kernel_call *call) {
    AUTO(gdbg_tensor) logs = NULL;
    TRY(check_loss(call));
    TRY(tensor_new(call->in[0]->dtype, &call->in[0]->shape, &logs));
    TRY(softmax_run(CORE_ENV(call), &(struct softmax){call->in[0], logs, 1, 2, .is_log = true}));
    TRY(pick_losses(call, logs));
    return output_converted(call, 1, logs);
}

const struct kernel_def onnx_softmax_kernels[] = {
    FLOAT_ROWS("LogSoftmax", softmax_compute, OPSETS(1, 12), .variant = IS_LOG | TO_LAST_AXIS, DEVICE_COMPUTES),
    FLOAT_ROWS("LogSoftmax", softmax_compute, SINCE_OPSET(13), .variant = IS_LOG, DEVICE_COMPUTES),
    {"NegativeLogLikelihoodLoss", DT_ANY, likelihood_loss_compute, loss_prepare, ALL_OPSETS},
    FLOAT_ROWS("Softmax", softmax_compute, OPSETS(1, 12), .variant = TO_LAST_AXIS, DEVICE_COMPUTES),
    FLOAT_ROWS("Softmax", softmax_compute, SINCE_OPSET(13), DEVICE_COMPUTES),
    FLOAT_ROWS("SoftmaxCrossEntropyLoss", cross_entropy_compute, loss_prepare, ALL_OPSETS),
    {0},
};
