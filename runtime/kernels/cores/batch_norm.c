#include "runtime/kernels/cores/batch_norm.h"

#include "runtime/kernels/cores/support.h"

static const struct batch_norm_steps *steps_for(const struct core_env *env, const struct batch_norm *norm) {
    if (env->device) return &batch_norm_steps_on_device;
    return norm->x->dtype == DT_FLOAT32 ? &batch_norm_steps_f32 : &batch_norm_steps_f64;
}

gdbg_status *batch_norm_measure(const struct core_env *env, const struct batch_norm *norm) {
    return norm->channels ? steps_for(env, norm)->measure(env, norm) : NULL;
}

gdbg_status *batch_norm_average(const struct core_env *env, const struct batch_norm *norm,
                                const struct running_statistics *running) {
    return norm->channels ? steps_for(env, norm)->average(env, norm, running) : NULL;
}

gdbg_status *batch_norm_apply(const struct core_env *env, const struct batch_norm *norm, gdbg_tensor *out) {
    return out->count ? steps_for(env, norm)->apply(env, norm, out) : NULL;
}

gdbg_status *batch_norm_gradient(const struct core_env *env, const struct batch_norm *norm,
                                 const struct batch_norm_gradients *gradients) {
    if (norm->x->count) return steps_for(env, norm)->gradient(env, norm, gradients);
    TRY(core_clear(env, gradients->scale));
    return core_clear(env, gradients->offset);
}
