// MaxPool, AveragePool, their global forms, and MaxUnpool.
#include "runtime/kernels/cores/pooling.h"
#include "runtime/kernels/cores/reduction.h"
#include "runtime/kernels/onnx/nn/support.h"
#include "runtime/kernels/onnx/nn/window_attrs.h"

#include <inttypes.h>

struct onnx_pool_attrs {
    struct onnx_windows windows;
    bool counts_padding, column_major;
};

static gdbg_status *pool_prepare(struct kernel_setup *setup) {
    struct onnx_pool_attrs *attrs = NULL;
    TRY(KERNEL_PARAMS(setup, attrs));
    attrs->counts_padding = attr_int(setup->node, "count_include_pad");
    attrs->column_major = attr_int(setup->node, "storage_order");
    return onnx_windows_read(setup->node, &attrs->windows);
}

// Within each plane, makes the first spatial axis the one that varies fastest.
static void index_by_columns(const struct windows *windows, int64_t *indices, size_t count) {
    int64_t depth = windows->axes[AXIS_DEPTH].in, height = windows->axes[AXIS_HEIGHT].in;
    int64_t width = windows->axes[AXIS_WIDTH].in;
    for (size_t i = 0; i < count; i++) {
        int64_t pixel = indices[i] % (int64_t)windows->in_pixels, line = pixel / width;
        indices[i] += (pixel % width * height + line % height) * depth + line / height - pixel;
    }
}

static gdbg_status *pool_compute(struct kernel_call *call) {
    const struct onnx_pool_attrs *attrs = call->params;
    struct pooling pooling = {(enum pool_kind)call->def->variant, attrs->counts_padding, .images = call->in[0]};
    const struct shape *shape = &call->in[0]->shape;
    struct window_plan plan;
    gdbg_tensor *indices = NULL;
    TRY(onnx_windows_plan(&attrs->windows, shape, NULL, &plan));
    TRY(windows_place(&plan, shape, shape->dims[1], &pooling.windows));
    TRY(kernel_output(call, 0, &pooling.windows.out_shape));
    TRY(onnx_output(call, 1, &pooling.windows.out_shape, &indices));
    pooling.results = call->out[0];
    if (indices) pooling.kind = POOL_MAX_FROM_FIRST, pooling.argmax = indices->data;
    TRY(pooling_run(CORE_ENV(call), &pooling));
    if (indices && attrs->column_major) index_by_columns(&pooling.windows, indices->data, indices->count);
    return NULL;
}

static gdbg_status *global_pool_compute(struct kernel_call *call) {
    gdbg_tensor *x = call->in[0];
    const struct reducers *reducers = x->dtype == DT_FLOAT32 ? &reducers_f32 : &reducers_f64;
    const struct reducer *reducer = call->def->variant == POOL_MAX ? &reducers->max : &reducers->mean;
    axis_set spatial = ~(AXIS(0) | AXIS(1));
    struct shape shape;
    TRY(kernel_expect_min_rank(call, 0, 3));
    reduced_shape(&x->shape, spatial, true, &shape);
    TRY(kernel_output(call, 0, &shape));
    return reduction_run(CORE_ENV(call), &(struct reduction){reducer, x, spatial, call->out[0]});
}

// The smallest shape that pools to that of X.
static gdbg_status *unpooled_shape(const struct kernel_call *call, struct shape *out) {
    struct window_plan plan;
    *out = call->in[0]->shape;
    TRY(onnx_windows_plan(call->params, out, NULL, &plan));
    for (int axis = 2; axis < out->rank; axis++) {
        const struct window_request *window = window_plan_axis(&plan, axis - 2);
        if (out->dims[axis] > INT32_MAX)
            return INVALID("X, of shape %s, is too large", SHAPE_TEXT(&call->in[0]->shape));
        out->dims[axis] = (out->dims[axis] - 1) * window->stride + window->size - window->before - window->after;
    }
    return NULL;
}

// Indices count within the unpooled shape, which a larger output_shape pads at the end of each axis.
static gdbg_status *unpool_compute(struct kernel_call *call) {
    struct shape unpooled, shape;
    size_t count = 0;
    TRY(kernel_expect_same_shape(call, 1, 0));
    TRY(unpooled_shape(call, &unpooled));
    TRY(shape_count(&unpooled, &count));
    shape = unpooled;
    if (onnx_input(call, 2)) TRY(kernel_shape(call, 2, &shape));
    bool fits = shape.rank == unpooled.rank;
    for (int axis = 0; fits && axis < shape.rank; axis++) fits = shape.dims[axis] >= unpooled.dims[axis];
    if (!fits) return INVALID("output_shape is %s, which cannot hold %s", SHAPE_TEXT(&shape), SHAPE_TEXT(&unpooled));
    TRY(kernel_output_zeros(call, 0, &shape));
    const gdbg_tensor *x = call->in[0];
    const int64_t *indices = call->in[1]->data;
    for (size_t i = 0; i < x->count; i++) {
        if (indices[i] < 0 || (size_t)indices[i] >= count) {
            struct shape at = shape_coordinates(&x->shape, i);
            return INVALID("I%s is %" PRId64 ", but the unpooled shape %s has %zu elements", SHAPE_TEXT(&at),
                           indices[i], SHAPE_TEXT(&unpooled), count);
        }
        struct shape at = shape_coordinates(&unpooled, (size_t)indices[i]);
        int64_t position = 0;
        for (int axis = 0; axis < shape.rank; axis++) position = position * shape.dims[axis] + at.dims[axis];
        memcpy(tensor_element(call->out[0], (size_t)position), tensor_element(x, i), dtype_size(x->dtype));
    }
    return NULL;
}

// A device gives no indices.
static bool device_pools(const struct node *node, struct kernel_choice choice) {
    return device_computes(node, choice) && node->output_count == 1;
}

const struct kernel_def onnx_pooling_kernels[] = {
    FLOAT_ROWS("AveragePool", pool_compute, pool_prepare, ALL_OPSETS, .variant = POOL_AVERAGE, DEVICE_COMPUTES),
    FLOAT_ROWS("GlobalAveragePool", global_pool_compute, ALL_OPSETS, .variant = POOL_AVERAGE, DEVICE_COMPUTES),
    FLOAT_ROWS("GlobalMaxPool", global_pool_compute, ALL_OPSETS, .variant = POOL_MAX, DEVICE_COMPUTES),
    FLOAT_ROWS("MaxPool", pool_compute, pool_prepare, ALL_OPSETS, .variant = POOL_MAX, ON_DEVICE(device_pools)),
    {"MaxPool", DT_INT32, pool_compute, pool_prepare, SINCE_OPSET(12), .variant = POOL_MAX},
    {"MaxUnpool", DT_ANY, unpool_compute, onnx_windows_prepare, ALL_OPSETS},
    {0},
};
