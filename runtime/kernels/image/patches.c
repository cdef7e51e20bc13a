// ExtractImagePatches: lays the pixels under each position of a sliding window end to end, as one pixel's channels.
#include "runtime/kernels/move.h"
#include "runtime/kernels/nn/window_attrs.h"

static gdbg_status *read_list(const struct window_plan *plan, const struct node *node, const char *name,
                              struct window_axis_list *out) {
    TRY(axis_list_attr(plan, node, name, out));
    if (out->batch == 1 && out->channel == 1) return NULL;
    return status_new(GDBG_UNIMPLEMENTED, "%s must be 1 for the batch and the channels", name);
}

static gdbg_status *patches_prepare(struct kernel_setup *setup) {
    struct window_plan *plan = NULL;
    TRY(KERNEL_PARAMS(setup, plan));
    struct window_axis_list sizes, strides, rates;
    TRY(window_plan_read(plan, setup->node, 4));
    TRY(read_list(plan, setup->node, "ksizes", &sizes));
    TRY(read_list(plan, setup->node, "strides", &strides));
    TRY(read_list(plan, setup->node, "rates", &rates));
    window_plan_set(plan, &sizes, &strides, &rates);
    return NULL;
}

// Copies one pixel of every patch: the one at `tap` in the window.
static void copy_tap(struct kernel_call *call, const struct windows *windows, int64_t tap) {
    int64_t channels = (int64_t)windows->channels, width = windows->axes[AXIS_WIDTH].size;
    int64_t in_steps[MAX_RANK], out_steps[MAX_RANK], from = 0, to = tap * channels;
    strided_dense_steps(&windows->in_shape, in_steps);
    strided_dense_steps(&windows->out_shape, out_steps);
    struct strided_box box = {4, {[0] = {(int64_t)windows->batch, out_steps[0], in_steps[0]}, [3] = {channels, 1, 1}}};
    for (int i = AXIS_HEIGHT; i <= AXIS_WIDTH; i++) {
        const struct window_axis *axis = &windows->axes[i];
        int64_t offset = i == AXIS_HEIGHT ? tap / width : tap % width;
        struct interval inside = steps_within(window_position(axis, 0, offset), axis->stride, axis->out, axis->in);
        if (inside.begin >= inside.end) return;
        box.axes[i] = (struct strided_axis){inside.end - inside.begin, out_steps[i], axis->stride * in_steps[i]};
        to += inside.begin * out_steps[i];
        from += window_position(axis, inside.begin, offset) * in_steps[i];
    }
    strided_copy(call->pool, tensor_element(call->out[0], (size_t)to), tensor_element(call->in[0], (size_t)from),
                 dtype_size(call->in[0]->dtype), &box);
}

static gdbg_status *patches_compute(struct kernel_call *call) {
    const struct window_plan *plan = call->params;
    const struct shape *images = &call->in[0]->shape;
    int64_t taps = plan->axes[AXIS_HEIGHT].size * plan->axes[AXIS_WIDTH].size, channels = 0;
    struct windows windows;
    TRY(kernel_expect_rank(call, 0, 4));
    if (__builtin_mul_overflow(taps, images->dims[3], &channels)) return INVALID("ksizes make the patches too large");
    TRY(windows_place(plan, images, channels, &windows));
    TRY(kernel_output_zeros(call, 0, &windows.out_shape));
    for (int64_t tap = 0; tap < taps && call->out[0]->count; tap++) copy_tap(call, &windows, tap);
    return NULL;
}

const struct kernel_def image_patch_kernels[] = {
    {"ExtractImagePatches", DT_ANY, patches_compute, patches_prepare},
    {0},
};
