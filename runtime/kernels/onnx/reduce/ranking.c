// Ops that find the best elements along an axis.
#include "runtime/kernels/onnx/reduce/ranking.h"

#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/shapes/arguments.h"
#include "runtime/kernels/reduce/kernels.h"
#include "runtime/kernels/reduce/top_k.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/strided.h"

#include <inttypes.h>

gdbg_status *onnx_search_compute(struct kernel_call *call) {
    int axis = 0;
    TRY(onnx_axis(call, &axis));
    return search_along(call, axis, attr_int(call->node, "keepdims"), attr_int(call->node, "select_last_index"));
}

// Before opset 13, all axes from `axis` on are taken together.
gdbg_status *onnx_hardmax_compute(struct kernel_call *call) {
    const gdbg_tensor *in = call->in[0];
    int axis = 0;
    TRY(onnx_axis(call, &axis));
    TRY(kernel_output_zeros(call, 0, &in->shape));
    if (in->count == 0) return NULL;
    struct axis_split split = split_at(&in->shape, axis);
    if (onnx_opset(call->node) < 13) split = (struct axis_split){split.outer, split.length * split.inner, 1};
    AUTO(gdbg_tensor) best = NULL;
    TRY(tensor_new(DT_INT64, SHAPE((int64_t)(split.outer * split.inner)), &best));
    search_columns(call, split, false, best);
    for (size_t i = 0; i < best->count; i++) {
        size_t row = i / split.inner * split.length + (size_t)((const int64_t *)best->data)[i];
        convert_elements(tensor_element(call->out[0], row * split.inner + i % split.inner), in->dtype, &(float){1},
                         DT_FLOAT32, 1);
    }
    return NULL;
}

// Always sorted. The axis changes places with the last for the search, and back afterwards.
static gdbg_status *top_k_compute(struct kernel_call *call) {
    const struct shape *shape = &call->in[0]->shape;
    int64_t k = attr_int(call->node, "k");
    int axis = 0, order[MAX_RANK];
    if (call->in_count > 1) TRY(kernel_int(call, 1, &k));
    TRY(onnx_axis(call, &axis));
    if (k < 0 || k > shape->dims[axis]) {
        return INVALID("k is %" PRId64 ", but axis %d of %s has size %" PRId64, k, axis, SHAPE_TEXT(shape),
                       shape->dims[axis]);
    }
    for (int i = 0; i < shape->rank; i++) order[i] = i == axis ? shape->rank - 1 : i == shape->rank - 1 ? axis : i;
    AUTO(gdbg_tensor) rows = NULL;
    TRY(tensor_transpose_on(call->device, call->pool, call->in[0], order, &rows));
    TRY(top_k_output(call, rows, k, node_attr(call->node, "largest") && !attr_int(call->node, "largest")));
    for (int slot = 0; axis != shape->rank - 1 && slot < 2; slot++) {
        AUTO(gdbg_tensor) found = STEAL(call->out[slot]);
        TRY(tensor_transpose_on(slot == 0 ? call->device : NULL, call->pool, found, order, &call->out[slot]));
    }
    return NULL;
}

// clang-format off
#define INTEGER_ROWS(op)                                         \
    {op, DT_INT32, onnx_search_compute, ALL_OPSETS, .like = (op)}, \
    {op, DT_INT64, onnx_search_compute, ALL_OPSETS, .like = (op)}, \
    {op, DT_UINT64, onnx_search_compute, ALL_OPSETS, .like = (op)}
// clang-format on

const struct kernel_def onnx_ranking_kernels[] = {
    INTEGER_ROWS("ArgMax"),
    INTEGER_ROWS("ArgMin"),
    {"TopK", DT_ANY, top_k_compute, ALL_OPSETS, DEVICE_MOVES},
    {0},
};
