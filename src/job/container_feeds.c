#include "src/job/container_feeds.h"

#include "runtime/kernels/onnx/control/optional.h"
#include "runtime/kernels/onnx/control/sequence.h"

static gdbg_status *sequence_of_rows(gdbg_tensor *value, gdbg_tensor **out) {
    if (value->shape.rank == 0)
        return INVALID("it takes a sequence, whose items are a value's rows, and was fed a scalar");
    struct shape shape = {0};
    TRY(shape_append_span(&shape, &value->shape, 1, value->shape.rank));
    SCOPED(tensor_vector) rows = {0};
    for (size_t i = 0; i < (size_t)value->shape.dims[0]; i++) {
        AUTO(gdbg_tensor) row = NULL;
        TRY(tensor_view(value, value->dtype, &shape, i * (tensor_size(value) / (size_t)value->shape.dims[0]), &row));
        TRY(tensor_vector_extend(&rows, &row, 1));
    }
    return sequence_new(value->dtype, rows.items, rows.count, out);
}

gdbg_status *feed_wrap(struct edge tensor, gdbg_tensor *value, gdbg_tensor **out) {
    struct port port = tensor.node->outputs[tensor.slot];
    AUTO(gdbg_tensor) content = NULL;
    if (port.containers & CONTAINER_SEQUENCE && value->dtype != DT_VARIANT)
        TRY(sequence_of_rows(value, &content));
    else
        content = tensor_retain(value);
    if (port.containers & CONTAINER_OPTIONAL) return optional_fit(content, port, out);
    *out = STEAL(content);
    return NULL;
}
