// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear.
#include "runtime/kernels/onnx/quantize/linear.h"

#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/onnx/quantize/quantization.h"

enum { IN_X, IN_SCALE, IN_ZERO_POINT };

static gdbg_status *read_quantization(struct kernel_call *call, struct quantization *how) {
    const struct node *node = call->node;
    const struct shape *shape = &call->in[IN_X]->shape;
    bool has_axes = node->op->opset.dialect != DIALECT_ONNX || onnx_opset(node) >= 13;
    TRY(tensor_fetch(call->in[IN_SCALE]));
    TRY(attr_expect_within(node, "block_size", 0, INT32_MAX));
    if (call->in[IN_SCALE]->count == 1 || !has_axes) return quantization_of_tensor(call, IN_SCALE, IN_ZERO_POINT, how);

    int axis = 0;
    int64_t block = attr_int(node, "block_size");
    TRY(shape_axis(node_attr(node, "axis") ? attr_int(node, "axis") : 1, shape->rank, &axis));
    struct shape wanted = block ? *shape : *SHAPE(shape->dims[axis]);
    if (block) wanted.dims[axis] = CEIL_DIV(shape->dims[axis], block);
    if (!shape_equal(&call->in[IN_SCALE]->shape, &wanted)) {
        return INVALID("%s has shape %s, but needs %s for %saxis %d of x, whose shape is %s",
                       argument_name(call, IN_SCALE), SHAPE_TEXT(&call->in[IN_SCALE]->shape), SHAPE_TEXT(&wanted),
                       block ? "the blocks along " : "", axis, SHAPE_TEXT(shape));
    }
    TRY(argument_expect_shape(call, IN_ZERO_POINT, &wanted));
    *how = (struct quantization){
        .size = (size_t)shape->dims[axis], .inner = shape_span(shape, axis + 1, shape->rank), .block = (size_t)block};
    TRY(floats_of(call->scratch, call->in[IN_SCALE], &how->scales));
    return floats_of(call->scratch, onnx_input(call, IN_ZERO_POINT), &how->zeros);
}

// Fills `out` by a formula of x and of one or two operands that are shaped like the scale.
static gdbg_status *launch_linear(const struct kernel_call *call, const struct quantization *how,
                                  enum map_formula formula, gdbg_tensor *out, struct map_operands operands) {
    if (out->count == 0) return NULL;
    int64_t size = how->size ? (int64_t)how->size : 1, inner = how->size ? (int64_t)how->inner : 1;
    const struct shape *along = SHAPE(size, 1),
                       *shapes[] = {SHAPE((int64_t)out->count / size / inner, size, inner), along, along};
    operands.shapes = shapes;
    operands.count = operands.tensors[2] ? 3 : 2;
    return launch_map(call->device, formula, out, operands);
}

// Integers live on the host, so the codes come down at once. Bools have their size.
static gdbg_status *launch_quantize(const struct kernel_call *call, const struct quantization *how,
                                    const gdbg_tensor *scale, const gdbg_tensor *zero_point) {
    gdbg_tensor *out = call->out[0];
    double lowest = out->dtype == DT_INT8 ? INT8_MIN : 0;
    AUTO(gdbg_tensor) codes = NULL;
    TRY(tensor_new_on(call->device, DT_BOOL, &out->shape, &codes));
    struct map_operands operands = {{call->in[IN_X], scale, zero_point}, .parameter = lowest, lowest + UINT8_MAX};
    TRY(launch_linear(call, how, MAP_Quantize, codes, operands));
    TRY(tensor_fetch(codes));
    memory_copy(out->data, codes->data, out->count);
    return NULL;
}

static gdbg_status *launch_dequantize(const struct kernel_call *call, const struct quantization *how) {
    const gdbg_tensor *x = call->in[IN_X], *scale = call->in[IN_SCALE], *zero = onnx_input(call, IN_ZERO_POINT);
    if (!zero) return launch_linear(call, how, MAP_Mul, call->out[0], (struct map_operands){{x, scale}});
    return launch_linear(call, how, MAP_ScaledDifference, call->out[0], (struct map_operands){{x, zero, scale}});
}

// Unless `precision` says otherwise it divides in float32, even by a narrower scale, as ONNX Runtime does.
gdbg_status *quantize_linear_compute(struct kernel_call *call) {
    struct quantization how = {0};
    TRY(read_quantization(call, &how));
    TRY(attr_float_dtype(call->node, "precision", &how.precision));
    if (how.precision == DT_FLOAT32) how.precision = DT_INVALID;
    how.overflows = node_attr(call->node, "saturate") && !attr_int(call->node, "saturate");
    TRY(kernel_output(call, 0, &call->in[IN_X]->shape));
    if (call->device) return launch_quantize(call, &how, call->in[IN_SCALE], onnx_input(call, IN_ZERO_POINT));
    quantize_run(call->pool, &how, call->in[IN_X], call->out[0]);
    return NULL;
}

gdbg_status *dequantize_linear_compute(struct kernel_call *call) {
    struct quantization how = {0};
    TRY(read_quantization(call, &how));
    TRY(kernel_output(call, 0, &call->in[IN_X]->shape));
    if (call->device) return launch_dequantize(call, &how);
    dequantize_run(call->pool, &how, call->in[IN_X], call->out[0]);
    return NULL;
}

// The ends of the pieces' ranges have the range of the whole, so each pass takes those of the one before.
static gdbg_status *launch_calibration(const struct kernel_call *call, gdbg_tensor *scale, gdbg_tensor *zero_point) {
    enum { PIECE = 1024 };
    struct device_job job = {JOB_CALIBRATE, DT_FLOAT32, .calibration = {call->in[IN_X]->count, PIECE}};
    struct calibration_job *pass = &job.calibration;
    TRY(ADDRESS(call, call->in[IN_X], pass->in));
    AUTO(gdbg_tensor) ranges = NULL;
    while (pass->length > PIECE) {
        AUTO(gdbg_tensor) previous = STEAL(ranges);
        job.count = CEIL_DIV(pass->length, PIECE);
        TRY(tensor_new_on(call->device, DT_FLOAT32, SHAPE((int64_t)job.count, 2), &ranges));
        TRY(ADDRESS(call, ranges, pass->ranges));
        TRY(device_launch(call->device, &job));
        *pass = (struct calibration_job){ranges->count, PIECE, .in = pass->ranges};
    }
    job.count = 1;
    TRY(ADDRESS(call, scale, pass->scale));
    TRY(ADDRESS(call, zero_point, pass->zero_point));
    return device_launch(call->device, &job);
}

static gdbg_status *launch_dynamic_quantize(const struct kernel_call *call) {
    AUTO(gdbg_tensor) zero_point = NULL;
    TRY(tensor_new_on(call->device, DT_FLOAT32, SCALAR_SHAPE, &zero_point));
    TRY(launch_calibration(call, call->out[1], zero_point));
    TRY(launch_quantize(call, &(struct quantization){0}, call->out[1], zero_point));
    TRY(tensor_fetch(zero_point));
    *(uint8_t *)call->out[2]->data = (uint8_t)((const float *)zero_point->data)[0];
    return NULL;
}

static gdbg_status *dynamic_quantize_compute(struct kernel_call *call) {
    TRY(kernel_output(call, 0, &call->in[IN_X]->shape));
    for (int slot = 1; slot <= 2; slot++) TRY(kernel_output(call, slot, SCALAR_SHAPE));
    if (call->device) return launch_dynamic_quantize(call);
    return quantize_dynamically(CORE_ENV(call), call->in[IN_X], call->out[0], call->out[1], call->out[2]);
}

static bool device_scales(const struct node *node, enum dtype reals) {
    return dtype_suits_device(reals) && reals != DT_FLOAT64 && dtype_suits_device(node->input_ports[IN_SCALE].dtype) &&
           !attr_int(node, "block_size") && !attr_int(node, "precision");
}

static bool device_quantizes(const struct node *node, struct kernel_choice choice) {
    return device_scales(node, choice.dtype) &&
           (node->outputs[0].dtype == DT_INT8 || node->outputs[0].dtype == DT_UINT8);
}

static bool device_dequantizes(const struct node *node, struct kernel_choice choice) {
    return device_scales(node, node->outputs[0].dtype) && device_reads(choice.dtype);
}

const struct kernel_def onnx_quantize_linear_kernels[] = {
    {"DequantizeLinear", DT_ANY, dequantize_linear_compute, ALL_OPSETS, ON_DEVICE(device_dequantizes)},
    {"DynamicQuantizeLinear", DT_FLOAT32, dynamic_quantize_compute, ALL_OPSETS, DEVICE_COMPUTES},
    {"QuantizeLinear", DT_ANY, quantize_linear_compute, ALL_OPSETS, ON_DEVICE(device_quantizes)},
    {0},
};
