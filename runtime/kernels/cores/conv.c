#include "runtime/kernels/cores/conv.h"

#include "runtime/kernels/cores/addend.h"
#include "runtime/kernels/cores/conv_loops.h"
#include "runtime/kernels/cores/layout.h"
#include "runtime/kernels/cores/planes.h"

static gdbg_tensor *goal_of(const struct conv *conv) {
    return conv->goal == GOAL_RESULTS ? conv->results : conv->goal == GOAL_IMAGES ? conv->images : conv->filter;
}

static struct conv_task task_of(const struct conv *conv) {
    const struct windows *windows = &conv->windows;
    return (struct conv_task){conv->goal,
                              conv->images->dtype,
                              windows,
                              windows_taps(windows, 0),
                              conv->groups,
                              windows->channels / conv->groups,
                              windows->out_channels / conv->groups,
                              conv->images,
                              conv->filter,
                              conv->results,
                              conv->filter_order};
}

static gdbg_status *launch(const struct core_env *env, const struct conv *conv) {
    const struct windows *windows = &conv->windows;
    struct device_job job = {
        JOB_CONV, conv->images->dtype, goal_of(conv)->count,
        .conv = {conv->goal, conv->depthwise, windows->batch, windows->channels, windows->out_channels, conv->groups}};
    memcpy(job.conv.axes, windows->axes, sizeof windows->axes);
    TRY(ADDRESS(env, conv->images, job.conv.images));
    TRY(ADDRESS(env, conv->filter, job.conv.filter));
    TRY(ADDRESS(env, conv->results, job.conv.results));
    return device_launch(env->device, &job);
}

static gdbg_status *run_channels_last(const struct core_env *env, const struct conv *conv) {
    if (env->device) return launch(env, conv);
    struct conv_task task = task_of(conv);
    if (conv->depthwise) return (task.dtype == DT_FLOAT32 ? conv_depthwise_f32 : conv_depthwise_f64)(env, &task);
    return (conv->goal == GOAL_IMAGES ? conv_input_grad : conv_multiply_windows)(env, &task);
}

static bool is_product_of_planes(const struct conv *conv) {
    return windows_are_pixels(&conv->windows) && conv->goal == GOAL_RESULTS && conv->groups == 1 &&
           conv->windows.channels_first && conv->filter_order == FILTER_OIHW;
}

// A 1x1 filter times each image, with no copy of either.
static gdbg_status *multiply_planes(const struct core_env *env, const struct conv *conv) {
    const struct windows *windows = &conv->windows;
    size_t pixels = windows->in_pixels;
    struct device_job job = {
        JOB_PRODUCT, conv->images->dtype, windows->batch,
        .product = {.rows = windows->out_channels, pixels, windows->channels, .b_step = windows->channels * pixels}};
    TRY(ADDRESS(env, conv->filter, job.product.a));
    TRY(ADDRESS(env, conv->images, job.product.b));
    TRY(ADDRESS(env, conv->results, job.product.out));
    return device_launch(env->device, &job);
}

static gdbg_status *run_reordered(const struct core_env *env, struct conv conv) {
    if (env->device && is_product_of_planes(&conv)) return multiply_planes(env, &conv);
    SCOPED(reordering) reordering = {env};
    if (conv.windows.channels_first) {
        TRY(reordering_swap(&reordering, REORDER_IMAGES, conv.goal == GOAL_IMAGES, &conv.images));
        TRY(reordering_swap(&reordering, REORDER_IMAGES, conv.goal == GOAL_RESULTS, &conv.results));
    }
    if (conv.filter_order == FILTER_OIHW && (env->device || conv.depthwise || conv.goal != GOAL_RESULTS)) {
        TRY(reordering_swap(&reordering, REORDER_FILTER, conv.goal == GOAL_FILTER, &conv.filter));
        conv.filter_order = FILTER_HWIO;
    }
    TRY(run_channels_last(env, &conv));
    return reordering_finish(&reordering);
}

static gdbg_status *add_bias(const struct core_env *env, const struct conv *conv) {
    gdbg_tensor *out = goal_of(conv);
    struct shape shape = {conv->windows.channels_first ? out->shape.rank - 1 : 1,
                          {(int64_t)conv->bias->count, 1, 1, 1}};
    return addend_run(env, &(struct addend){out, conv->bias, &shape, 1, 1});
}

bool conv_takes_epilogue(const struct core_env *env, const struct conv *conv) {
    const gdbg_tensor *addend = conv->epilogue->addend;
    return conv->images->count && conv->filter->count && conv->windows.out_pixels &&
           (!addend || shape_equal(&addend->shape, &conv->windows.out_shape)) && plane_conv_for(env, conv);
}

gdbg_status *conv_run(const struct core_env *env, const struct conv *conv) {
    bool is_empty = !conv->images->count || !conv->filter->count || !conv->results->count;
    plane_conv_fn *on_planes = is_empty ? NULL : plane_conv_for(env, conv);
    if (on_planes) return on_planes(env, conv); // which adds the bias too
    if (is_empty)
        TRY(core_clear(env, goal_of(conv)));
    else if (conv->windows.channels_first || conv->filter_order == FILTER_OIHW)
        TRY(run_reordered(env, *conv));
    else
        TRY(run_channels_last(env, conv));
    return conv->bias ? add_bias(env, conv) : NULL;
}
