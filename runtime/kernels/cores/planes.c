#include "runtime/kernels/cores/planes.h"

// These bound the tables that say where each tap is, and keep the offsets within a vector to 32 bits.
enum { MOST_TAPS = 1024, MOST_STRIDE = 1 << 20 };

const struct plane_loops *plane_loops_usable(size_t index) {
#if defined(__x86_64__)
    static const struct plane_loops avx512 = {planes_multiply_avx512, planes_weigh_avx512, planes_weigh_3x3_avx512,
                                              planes_pool_avx512};
    static const struct plane_loops avx2 = {planes_multiply_avx2, planes_weigh_avx2, planes_weigh_3x3_avx2,
                                            planes_pool_avx2};
    if (__builtin_cpu_supports("avx512f") && index-- == 0) return &avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && index == 0) return &avx2;
#endif
    (void)index;
    return NULL;
}

static const struct plane_loops *loops_for(const struct core_env *env, const struct windows *windows,
                                           enum dtype dtype) {
    if (!windows->channels_first || env->device || dtype != DT_FLOAT32 || windows->in_pixels == 0) return NULL;
    int64_t taps = 1;
    for (const struct window_axis *axis = windows->axes; axis < windows->axes + SPATIAL_AXES; axis++) {
        taps *= axis->size;
        if (taps > MOST_TAPS || axis->stride > MOST_STRIDE) return NULL;
    }
    return plane_loops_usable(0);
}

// Smaller planes leave most lanes idle, and longer strides need slow gathers.
static bool suits_sweeping(const struct windows *windows) {
    return windows->out_pixels >= 8 && windows->axes[AXIS_WIDTH].stride <= 2;
}

static bool is_3x3(const struct windows *windows) {
    const struct window_axis *height = &windows->axes[AXIS_HEIGHT], *width = height + 1;
    return windows->in_shape.rank == 4 && height->size == 3 && width->size == 3 && height->stride == width->stride &&
           height->dilation == 1 && width->dilation == 1;
}

// Small planes are cheap to transpose, and with their channels last a whole batch shares one pass over the filter. That
// way copies an OIHW filter, and this one an HWIO filter.
static size_t fewest_pixels_to_multiply(const struct conv *conv) {
    if (conv->filter_order == FILTER_HWIO) return 256;
    return conv->windows.batch == 1 ? 16 : 64;
}

plane_conv_fn *plane_conv_for(const struct core_env *env, const struct conv *conv) {
    enum { FEW_CHANNELS = 4 }; // of a group: too few to pay for packing its windows
    const struct windows *windows = &conv->windows;
    const struct plane_loops *loops = loops_for(env, windows, conv->images->dtype);
    if (!loops || conv->goal != GOAL_RESULTS) return NULL;
    if (conv->groups != windows->channels || windows->out_channels > FEW_CHANNELS * conv->groups)
        return windows->out_pixels >= fewest_pixels_to_multiply(conv) ? loops->multiply : NULL;
    if (!suits_sweeping(windows)) return NULL;
    if (is_3x3(windows)) return conv->epilogue && conv->epilogue->addend ? NULL : loops->weigh_3x3;
    return conv->epilogue ? NULL : loops->weigh;
}

plane_pooling_fn *plane_pooling_for(const struct core_env *env, const struct pooling *pooling) {
    const struct plane_loops *loops = loops_for(env, &pooling->windows, pooling->images->dtype);
    return loops && pooling->kind != POOL_MAX_FROM_FIRST && suits_sweeping(&pooling->windows) ? loops->pool : NULL;
}
