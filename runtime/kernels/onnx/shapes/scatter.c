// Writing updates into a copy of a tensor.
#include "runtime/kernels/array/scatter.h"
#include "runtime/kernels/device/support.h"
#include "runtime/kernels/onnx/shapes/arguments.h"
#include "runtime/kernels/onnx/shapes/indices.h"

#include <inttypes.h>

#define REDUCTION CHOICE("reduction", "none", "add", "mul", "min", "max")
static const enum combine reductions[] = {COMBINE_ASSIGN, COMBINE_ADD, COMBINE_MUL, COMBINE_MIN, COMBINE_MAX};

// `positions` count through the first `depth` axes of input 0.
static gdbg_status *output_updated(struct kernel_call *call, enum combine how, const int64_t *positions, size_t count,
                                   int depth, const gdbg_tensor *updates) {
    const gdbg_tensor *data = call->in[0];
    size_t row = shape_span(&data->shape, depth, data->shape.rank);
    TRY(combine_check(how, data->dtype));
    TRY(kernel_output_copy(call, 0, 0));
    struct scatter scatter = {how, positions, count, row, updates->data, row * dtype_size(data->dtype), updates};
    return row ? scatter_run(call, &scatter, call->out[0]) : NULL;
}

static gdbg_status *scatter_elements_compute(struct kernel_call *call) {
    int axis = 0;
    AUTO(gdbg_tensor) positions = NULL;
    TRY(onnx_axis(call, &axis));
    TRY(kernel_expect_same_shape(call, 1, 2));
    TRY(indices_of_elements(call, axis, &positions));
    return output_updated(call, reductions[*(const int *)call->params], positions->data, positions->count,
                          call->in[0]->shape.rank, call->in[2]);
}

static gdbg_status *scatter_nd_compute(struct kernel_call *call) {
    const struct shape *data = &call->in[0]->shape;
    int depth = 0;
    AUTO(gdbg_tensor) positions = NULL;
    TRY(indices_of_slices(call, 0, &depth, &positions));
    struct shape updates = positions->shape;
    TRY(shape_append_span(&updates, data, depth, data->rank));
    TRY(kernel_expect_shape(call, 2, &updates));
    return output_updated(call, reductions[*(const int *)call->params], positions->data, positions->count, depth,
                          call->in[2]);
}

static gdbg_status *check_cache_update(const struct kernel_call *call, int axis) {
    const struct shape *cache = &call->in[0]->shape, *update = &call->in[1]->shape;
    if (axis == 0) return INVALID("axis must not be 0, which is the batch's");
    bool fits = update->rank == cache->rank;
    for (int i = 0; fits && i < cache->rank; i++)
        fits = i == axis ? update->dims[i] <= cache->dims[i] : update->dims[i] == cache->dims[i];
    if (!fits)
        return INVALID("an update of shape %s does not fit a cache of shape %s along axis %d", SHAPE_TEXT(update),
                       SHAPE_TEXT(cache), axis);
    return call->in_count > 2 ? kernel_expect_shape(call, 2, SHAPE(cache->dims[0])) : NULL;
}

// Writes a run of positions for each item of a batch, as into a key-value cache.
static gdbg_status *tensor_scatter_compute(struct kernel_call *call) {
    const gdbg_tensor *update = call->in[1];
    const struct shape *cache = &call->in[0]->shape;
    bool circular = *(const int *)call->params;
    int axis = 0;
    TRY(onnx_axis(call, &axis));
    TRY(check_cache_update(call, axis));
    if (update->count == 0) return kernel_output_reshaped(call, 0, call->in[0], cache);
    int64_t size = cache->dims[axis], length = update->shape.dims[axis], *positions = NULL;
    size_t runs = shape_span(cache, 0, axis), per_item = shape_span(cache, 1, axis), count = 0;
    TRY(SCRATCH(call, positions, runs * (size_t)length));
    for (size_t run = 0; run < runs; run++) {
        int64_t start = call->in_count > 2 ? ((const int64_t *)call->in[2]->data)[run / per_item] : 0;
        if (start < 0 || (!circular && start > size - length)) {
            return INVALID("write_indices[%zu] is %" PRId64 ", which is out of range for writing %" PRId64
                           " positions into a cache of size %" PRId64,
                           run / per_item, start, length, size);
        }
        for (int64_t i = 0; i < length; i++) positions[count++] = (int64_t)run * size + (start % size + i) % size;
    }
    return output_updated(call, COMBINE_ASSIGN, positions, count, axis + 1, update);
}

const struct kernel_def onnx_scatter_kernels[] = {
    {"Scatter", DT_ANY, scatter_elements_compute, REDUCTION, ALL_OPSETS, ON_DEVICE(device_updates)},
    {"ScatterElements", DT_ANY, scatter_elements_compute, REDUCTION, ALL_OPSETS, ON_DEVICE(device_updates)},
    {"ScatterND", DT_ANY, scatter_nd_compute, REDUCTION, ALL_OPSETS, ON_DEVICE(device_updates)},
    {"TensorScatter", DT_ANY, tensor_scatter_compute, CHOICE("mode", "linear", "circular"), ALL_OPSETS,
     ON_DEVICE(device_updates)},
    {0},
};
