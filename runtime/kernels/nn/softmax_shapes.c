#include "runtime/kernels/nn/softmax_shapes.h"

#include "runtime/tensor/strided.h"

#include <inttypes.h>

gdbg_status *cross_entropy_dense_operands(const struct kernel_call *call, gdbg_tensor **logits, gdbg_tensor **labels) {
    struct shape shape;
    TRY(status_prefix(shape_broadcast(&call->in[0]->shape, &call->in[1]->shape, &shape), "features and labels"));
    if (shape.rank != 2) return INVALID("features and labels must broadcast to rank 2, not to %s", SHAPE_TEXT(&shape));
    TRY(tensor_broadcast_on(call->device, call->pool, call->in[0], &shape, logits));
    return tensor_broadcast_on(call->device, call->pool, call->in[1], &shape, labels);
}

gdbg_status *cross_entropy_sparse_labels(const struct kernel_call *call, const int64_t **out) {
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
    *out = labels;
    return NULL;
}

gdbg_status *cross_entropy_outputs(struct kernel_call *call, const gdbg_tensor *logits) {
    TRY(kernel_output(call, 0, SHAPE(logits->shape.dims[0])));
    return kernel_output(call, 1, &logits->shape);
}
