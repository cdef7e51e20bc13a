// Patches: the pixels under each position of a sliding window, laid end to end as one pixel's channels.
#include "runtime/kernels/move.h"
#include "runtime/kernels/nn/window_attrs.h"

static gdbg_status *image_prepare(struct kernel_setup *setup) {
    return window_plan_prepare(setup, 4, "ksizes", "rates");
}
static gdbg_status *volume_prepare(struct kernel_setup *setup) { return window_plan_prepare(setup, 5, "ksizes", NULL); }

// Copies one pixel of every patch: the one at `tap` in the window.
static void copy_tap(struct kernel_call *call, const struct windows *windows, int64_t tap) {
    int rank = windows->in_shape.rank;
    int64_t channels = (int64_t)windows->channels;
    int64_t in_steps[MAX_RANK], out_steps[MAX_RANK], from = 0, to = tap * channels;
    strided_dense_steps(&windows->in_shape, in_steps);
    strided_dense_steps(&windows->out_shape, out_steps);
    struct strided_box box = {rank, {{(int64_t)windows->batch, out_steps[0], in_steps[0]}}};
    box.axes[rank - 1] = (struct strided_axis){channels, 1, 1};
    for (int i = rank - 2; i > 0; i--) {
        const struct window_axis *axis = &windows->axes[i + AXIS_WIDTH - (rank - 2)];
        int64_t offset = tap % axis->size;
        tap /= axis->size;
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
    TRY(kernel_expect_rank(call, 0, plan->rank));
    if (__builtin_mul_overflow(taps, plan->axes[AXIS_DEPTH].size, &taps) ||
        __builtin_mul_overflow(taps, images->dims[plan->rank - 1], &channels))
        return INVALID("ksizes make the patches too large");
    TRY(windows_place(plan, images, channels, &windows));
    TRY(kernel_output_zeros(call, 0, &windows.out_shape));
    for (int64_t tap = 0; tap < taps && call->out[0]->count; tap++) copy_tap(call, &windows, tap);
    return NULL;
}

const struct kernel_def image_patch_kernels[] = {
    {"ExtractImagePatches", DT_ANY, patches_compute, image_prepare},
    {"ExtractVolumePatches", DT_ANY, patches_compute, volume_prepare},
    {0},
};
