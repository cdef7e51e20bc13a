// Reading the parts of a tensor that indices or a mask name.
#include "runtime/kernels/array/gather.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/shapes/arguments.h"
#include "runtime/kernels/onnx/shapes/indices.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/strided.h"
#include "runtime/tensor/transfer.h"

#include <inttypes.h>

static gdbg_status *gather_compute(struct kernel_call *call) {
    int axis = 0;
    AUTO(gdbg_tensor) positions = NULL;
    TRY(onnx_axis(call, &axis));
    TRY(indices_along_axis(call, axis, &positions));
    return gather_along_axis(call, call->in[0], positions, axis, 0);
}

// Gathers from the input with its first `depth` axes merged into one.
static gdbg_status *gather_merged(struct kernel_call *call, int depth, const gdbg_tensor *positions) {
    gdbg_tensor *data = call->in[0];
    struct shape shape = *SHAPE((int64_t)shape_span(&data->shape, 0, depth));
    AUTO(gdbg_tensor) rows = NULL;
    TRY(shape_append_span(&shape, &data->shape, depth, data->shape.rank));
    TRY(tensor_view(data, data->dtype, &shape, 0, &rows));
    return gather_along_axis(call, rows, positions, 0, 0);
}

static gdbg_status *gather_elements_compute(struct kernel_call *call) {
    int axis = 0;
    AUTO(gdbg_tensor) positions = NULL;
    TRY(onnx_axis(call, &axis));
    TRY(indices_of_elements(call, axis, &positions));
    return gather_merged(call, call->in[0]->shape.rank, positions);
}

static gdbg_status *gather_nd_compute(struct kernel_call *call) {
    int depth = 0;
    AUTO(gdbg_tensor) positions = NULL;
    TRY(indices_of_slices(call, attr_int(call->node, "batch_dims"), &depth, &positions));
    return gather_merged(call, depth, positions);
}

// The condition may be shorter than the axis. With no axis, the input is flattened.
static gdbg_status *compress_compute(struct kernel_call *call) {
    const gdbg_tensor *in = call->in[0], *condition = call->in[1];
    bool flattens = !node_attr(call->node, "axis");
    int axis = 0;
    TRY(kernel_expect_rank(call, 1, 1));
    TRY(tensor_fetch(condition));
    if (!flattens) TRY(onnx_axis(call, &axis));
    int64_t size = flattens ? (int64_t)in->count : in->shape.dims[axis], count = 0, *kept = NULL;
    TRY(SCRATCH(call, kept, condition->count));
    for (int64_t i = 0; i < (int64_t)condition->count; i++) {
        if (!((const uint8_t *)condition->data)[i]) continue;
        if (i >= size)
            return INVALID("condition[%" PRId64 "] is true, but there are only %" PRId64 " to choose from", i, size);
        kept[count++] = i;
    }
    AUTO(gdbg_tensor) positions = NULL;
    TRY(tensor_from(DT_INT64, SHAPE(count), kept, &positions));
    return flattens ? gather_merged(call, in->shape.rank, positions) : gather_along_axis(call, in, positions, axis, 0);
}

// A row for each axis, where TensorFlow has a column.
static gdbg_status *non_zero_compute(struct kernel_call *call) {
    if (call->in[0]->shape.rank == 0) {
        bool is_set = false;
        TRY(tensor_truth(call->in[0], &is_set));
        return kernel_output(call, 0, SHAPE(0, is_set));
    }
    TRY(call->def->lender->compute(call));
    AUTO(gdbg_tensor) columns = STEAL(call->out[0]);
    return tensor_transpose(call->pool, columns, (int[]){1, 0}, &call->out[0]);
}

// The device tells which elements are zero, and only those bools come down to be counted.
static gdbg_status *non_zero_on_device(struct kernel_call *call) {
    AUTO(gdbg_tensor) marks = NULL;
    TRY(transfer_convert(call->device, call->in[0], DT_BOOL, &marks));
    TRY(tensor_fetch(marks));
    struct kernel_call on_host = *call;
    on_host.in = &marks, on_host.expiring = 0, on_host.device = NULL;
    return non_zero_compute(&on_host);
}

const struct kernel_def onnx_gather_kernels[] = {
    {"Compress", DT_ANY, compress_compute, ALL_OPSETS, DEVICE_MOVES},
    {"Gather", DT_ANY, gather_compute, ALL_OPSETS, DEVICE_MOVES},
    {"GatherElements", DT_ANY, gather_elements_compute, ALL_OPSETS, DEVICE_MOVES},
    {"GatherND", DT_ANY, gather_nd_compute, ALL_OPSETS, DEVICE_MOVES},
    {"NonZero", DT_ANY, non_zero_compute, ALL_OPSETS, .like = "Where",
     ON_DEVICE(device_updates, .compute = non_zero_on_device)},
    {0},
};
