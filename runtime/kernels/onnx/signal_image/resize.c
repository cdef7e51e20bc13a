// Resize and Upsample, along one axis or two neighbouring ones at a time.
#include "runtime/kernels/cores/resize_taps.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/kernels/onnx/signal_image/blend.h"
#include "runtime/kernels/onnx/signal_image/resize_plan.h"
#include "runtime/tensor/convert.h"
#include "runtime/tensor/stats.h"

// The core's blends are of float32, have no antialiasing of ONNX's kind, and turn an infinity into NaN.
static bool suits_core(const struct kernel_call *call, const struct resize *method) {
    if (method->method == RESIZE_NEAREST) return true;
    enum dtype dtype = call->in[0]->dtype;
    return dtype == DT_FLOAT32 && !method->antialias && tensor_is_finite(call->pool, call->in[0]);
}

// Describes the resizing of the axes from `first` to `last` of `shape`, which are one or two, and updates that.
static struct resize step_of(const struct resize_plan *plan, int first, int last, struct shape *shape) {
    static const float origin = 0;
    struct resize step = plan->method;
    step.batch = shape_span(shape, 0, first);
    step.channels = shape_span(shape, last + 1, shape->rank);
    step.y = first < last ? plan->axes[first].placed : (struct resize_axis){1, 1, 1, &origin};
    step.x = plan->axes[last].placed;
    step.rounding = plan->axes[last].rounding;
    for (int axis = first; axis <= last; axis++) shape->dims[axis] = plan->shape.dims[axis];
    return step;
}

// Fills `out` from `in`. An axis from `end` on does not change, and the one before it does.
static gdbg_status *resize_axes(const struct kernel_call *call, const struct resize_plan *plan, int end, bool on_core,
                                gdbg_tensor *in, gdbg_tensor *out) {
    AUTO(gdbg_tensor) so_far = tensor_retain(in);
    for (int first = 0; first < end; first++) {
        const struct planned_axis *axis = &plan->axes[first];
        if (!axis->changes) continue;
        int last = first + (on_core && first + 1 < end && axis[1].changes && axis[1].rounding == axis->rounding);
        struct shape shape = so_far->shape;
        struct resize step = step_of(plan, first, last, &shape);
        AUTO(gdbg_tensor) next = last + 1 == end ? tensor_retain(out) : NULL;
        if (!next) TRY(tensor_new(in->dtype, &shape, &next));
        TRY((on_core ? resize_run : blend_axis)(CORE_ENV(call), &step, so_far, next));
        tensor_replace(&so_far, STEAL(next));
        first = last;
    }
    return NULL;
}

static gdbg_status *launch_nearest(const struct kernel_call *call, const struct resize *step, const gdbg_tensor *in,
                                   gdbg_tensor *out) {
    int64_t *positions = NULL;
    TRY(SCRATCH(call, positions, step->x.resized));
    for (size_t i = 0; i < step->x.resized; i++) positions[i] = (int64_t)resize_nearest(&step->x, step->rounding, i);
    struct gather_job gather = {.positions = positions, step->channels, step->x.original, step->x.resized, step->batch};
    return launch_gather(call->device, out, in, gather, step->x.resized);
}

// A device takes one axis at a time.
static gdbg_status *launch_resize(struct kernel_call *call, const struct resize_plan *plan) {
    bool picks = plan->method.method == RESIZE_NEAREST, widens = !picks && dtype_size(call->in[0]->dtype) == 2;
    AUTO(gdbg_tensor) so_far = NULL;
    TRY(transfer_convert(call->device, call->in[0], widens ? DT_FLOAT32 : call->in[0]->dtype, &so_far));
    for (int axis = 0; axis < plan->shape.rank; axis++) {
        if (!plan->axes[axis].changes) continue;
        struct shape shape = so_far->shape;
        struct resize step = step_of(plan, axis, axis, &shape);
        AUTO(gdbg_tensor) next = NULL;
        TRY(tensor_new_on(call->device, so_far->dtype, &shape, &next));
        TRY(picks ? launch_nearest(call, &step, so_far, next) : blend_axis(CORE_ENV(call), &step, so_far, next));
        tensor_replace(&so_far, STEAL(next));
    }
    return transfer_convert(call->device, so_far, call->in[0]->dtype, &call->out[0]);
}

static gdbg_status *resize_widened(const struct kernel_call *call, const struct resize_plan *plan, int end) {
    AUTO(gdbg_tensor) in = NULL;
    AUTO(gdbg_tensor) out = NULL;
    TRY(blend_widen(call->in[0], &in));
    TRY(tensor_new(in->dtype, &plan->shape, &out));
    TRY(resize_axes(call, plan, end, false, in, out));
    blend_narrow(out, call->out[0]);
    return NULL;
}

static void extrapolate(const struct resize_plan *plan, float value, gdbg_tensor *out) {
    _Alignas(16) char element[16] = {0};
    if (dtype_is_numeric(out->dtype))
        convert_elements(element, out->dtype, &value, DT_FLOAT32, 1);
    else
        memcpy(element, &(struct bytes){"", 0}, sizeof(struct bytes));
    for (int axis = 0; axis < out->shape.rank; axis++) {
        const bool *outside = plan->axes[axis].outside;
        size_t inner = shape_span(&out->shape, axis + 1, out->shape.rank), length = (size_t)out->shape.dims[axis];
        for (size_t line = 0; outside && line * inner < out->count; line++) {
            for (size_t i = 0; outside[line % length] && i < inner; i++)
                memcpy(tensor_element(out, line * inner + i), element, dtype_size(out->dtype));
        }
    }
}

static gdbg_status *resize_compute(struct kernel_call *call) {
    struct resize_plan plan;
    for (int i = 1; i < call->in_count; i++) TRY(tensor_fetch(call->in[i]));
    TRY(resize_plan_read(call, &plan));
    int end = plan.shape.rank;
    while (end > 0 && !plan.axes[end - 1].changes) end--;
    if (end == 0) {
        kernel_forward(call, 0, call->in[0]);
        return NULL;
    }
    TRY(kernel_output(call, 0, &plan.shape));
    if (call->out[0]->count == 0) return NULL;
    TRY(resize_plan_place(call, &plan));
    if (call->device) {
        tensor_release(STEAL(call->out[0]));
        return launch_resize(call, &plan);
    }
    TRY(suits_core(call, &plan.method) ? resize_axes(call, &plan, end, true, call->in[0], call->out[0])
                                       : resize_widened(call, &plan, end));
    extrapolate(&plan, attr_float(call->node, "extrapolation_value"), call->out[0]);
    return NULL;
}

// A device does not extrapolate.
static bool device_resizes(const struct node *node, struct kernel_choice choice) {
    return device_updates(node, choice) &&
           !bytes_is(attr_string(node, "coordinate_transformation_mode"), "tf_crop_and_resize");
}

const struct kernel_def onnx_resize_kernels[] = {
    {"Resize", DT_ANY, resize_compute, resize_plan_prepare, ALL_OPSETS, ON_DEVICE(device_resizes)},
    {"Upsample", DT_ANY, resize_compute, resize_plan_prepare, ALL_OPSETS, ON_DEVICE(device_resizes)},
    {0},
};
