#include "runtime/kernels/cores/planes.h"

// These bound the tables that say where each tap is, and keep the offsets within a vector to 32 bits.
enum { MOST_TAPS = 1024, MOST_STRIDE = 1 << 20 };

const struct plane_loops *plane_loops_usable(size_t index) {
#if defined(__x86_64__)
    static const struct plane_loops avx512 = {planes_multiply_avx512, planes_weigh_avx512, planes_pool_avx512};
    static const struct plane_loops avx2 = {planes_multiply_avx2, planes_weigh_avx2, planes_pool_avx2};
    if (__builtin_cpu_supports("avx512f") && index-- == 0) return &avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && index == 0) return &avx2;
#endif
    (void)index;
    return NULL;
}

const struct plane_loops *plane_loops_for(const struct core_env *env, const struct windows *windows, enum dtype dtype) {
    if (!windows->channels_first || env->device || dtype != DT_FLOAT32 || windows->in_pixels == 0) return NULL;
    int64_t taps = 1;
    for (const struct window_axis *axis = windows->axes; axis < windows->axes + SPATIAL_AXES; axis++) {
        taps *= axis->size;
        if (taps > MOST_TAPS || axis->stride > MOST_STRIDE) return NULL;
    }
    return plane_loops_usable(0);
}
