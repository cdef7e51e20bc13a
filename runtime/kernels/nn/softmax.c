// TensorFlow's softmax over the last axis, its logarithm, and the cross entropies.
#include "runtime/kernels/cores/softmax.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/kernel.h"
#include "runtime/tensor/strided.h"

#include <inttypes.h>

static gdbg_status *softmax_compute(struct kernel_call *call) {
    const gdbg_tensor *logits = call->in[0];
    bool is_log = call->def->variant;
    int rank = logits->shape.rank;
    TRY(kernel_expect_min_rank(call, 0, 1));
    TRY(kernel_output_in_place(call, 0, &logits->shape, is_log || call->device ? 0 : 1));
    return softmax_run(CORE_ENV(call), &(struct softmax){logits, call->out[0], rank - 1, rank, is_log});
}

static gdbg_status *cross_entropy(struct kernel_call *call, struct cross_entropy entropy) {
    TRY(kernel_output(call, 0, SHAPE(entropy.logits->shape.dims[0])));
    TRY(kernel_output(call, 1, &entropy.logits->shape));
    entropy.losses = call->out[0];
    entropy.gradient = call->out[1];
    return cross_entropy_run(CORE_ENV(call), &entropy);
}

static gdbg_status *dense_cross_entropy_compute(struct kernel_call *call) {
    struct shape shape;
    TRY(status_prefix(shape_broadcast(&call->in[0]->shape, &call->in[1]->shape, &shape), "features and labels"));
    if (shape.rank != 2) return INVALID("features and labels must broadcast to rank 2, not to %s", SHAPE_TEXT(&shape));
    AUTO(gdbg_tensor) logits = NULL;
    AUTO(gdbg_tensor) labels = NULL;
    TRY(tensor_broadcast_on(call->device, call->pool, call->in[0], &shape, &logits));
    TRY(tensor_broadcast_on(call->device, call->pool, call->in[1], &shape, &labels));
    return cross_entropy(call, (struct cross_entropy){logits, .weights = labels});
}

static gdbg_status *sparse_cross_entropy_compute(struct kernel_call *call) {
    const struct shape *shape = &call->in[0]->shape;
    TRY(kernel_expect_rank(call, 0, 2));
    TRY(kernel_expect_shape(call, 1, SHAPE(shape->dims[0])));
    if (shape->dims[1] == 0) return INVALID("features of shape %s have no classes", SHAPE_TEXT(shape));
    const int64_t *labels = NULL;
    TRY(kernel_ints(call, 1, &labels));
    for (size_t i = 0; i < call->in[1]->count; i++) {
        if (labels[i] < 0 || labels[i] >= shape->dims[1])
            return INVALID("labels[%zu] is %" PRId64 ", which is not in [0, %" PRId64 ")", i, labels[i],
                           shape->dims[1]);
    }
    return cross_entropy(call, (struct cross_entropy){call->in[0], .indices = labels});
}

// clang-format off
#define FLOAT_ROWS(op, ...) {op, DT_FLOAT32, __VA_ARGS__}, {op, DT_FLOAT64, __VA_ARGS__}
// clang-format on

const struct kernel_def softmax_kernels[] = {
    FLOAT_ROWS("Softmax", softmax_compute, .variant = false, DEVICE_COMPUTES),
    FLOAT_ROWS("LogSoftmax", softmax_compute, .variant = true, DEVICE_COMPUTES),
    FLOAT_ROWS("SoftmaxCrossEntropyWithLogits", dense_cross_entropy_compute, DEVICE_COMPUTES),
    FLOAT_ROWS("SparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy_compute, DEVICE_COMPUTES),
    {0},
};
