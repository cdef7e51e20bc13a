#include "runtime/kernels/onnx/nn/layer_norm.h"

#include "runtime/kernels/device/launch.h"

// The job gives its statistics in its own dtype, so those of another go through `*own`.
static gdbg_status *locate_statistics(const struct core_env *env, enum dtype dtype, const gdbg_tensor *wanted,
                                      gdbg_tensor **own, void **address) {
    if (wanted && wanted->dtype != dtype) TRY(tensor_new_on(env->device, dtype, &wanted->shape, own));
    return launch_address(env->device, *own ? *own : wanted, 0, address);
}

static gdbg_status *convert_statistics(const struct core_env *env, gdbg_tensor *wanted, const gdbg_tensor *own) {
    return own ? launch_map(env->device, MAP_Cast, wanted, (struct map_operands){{own}, .count = 1}) : NULL;
}

static gdbg_status *launch(const struct core_env *env, const struct layer_norm *norm, size_t rows) {
    struct device_job job = {JOB_LAYER_NORM, norm->x->dtype, rows,
                             .layer_norm = {norm->is_rms, norm->width, MAX(norm->repeats, 1),
                                            norm->scale ? norm->scale->count : 0, norm->bias ? norm->bias->count : 0,
                                            norm->epsilon, norm->deviation_margin}};
    AUTO(gdbg_tensor) mean = NULL;
    AUTO(gdbg_tensor) inverse = NULL;
    TRY(ADDRESS(env, norm->x, job.layer_norm.x));
    TRY(ADDRESS(env, norm->out, job.layer_norm.out));
    TRY(ADDRESS_AT(env, norm->scale, 0, job.layer_norm.scale));
    TRY(ADDRESS_AT(env, norm->bias, 0, job.layer_norm.bias));
    TRY(locate_statistics(env, job.dtype, norm->mean, &mean, &job.layer_norm.mean));
    TRY(locate_statistics(env, job.dtype, norm->inverse_deviation, &inverse, &job.layer_norm.inverse_deviation));
    TRY(device_launch(env->device, &job));
    TRY(convert_statistics(env, norm->mean, mean));
    return convert_statistics(env, norm->inverse_deviation, inverse);
}

gdbg_status *layer_norm_run(const struct core_env *env, const struct layer_norm *norm) {
    const gdbg_tensor *statistics = norm->mean ? norm->mean : norm->inverse_deviation;
    size_t rows = statistics ? statistics->count : norm->x->count / MAX(norm->width, 1);
    if (env->device) return launch(env, norm, rows);
    (norm->x->dtype == DT_FLOAT32 ? layer_norm_rows_f32 : layer_norm_rows_f64)(env, norm, rows);
    return NULL;
}
