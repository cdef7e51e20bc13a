// Batch normalisation and its gradient on a device.
#include "runtime/kernels/cores/batch_norm.h"
#include "runtime/kernels/cores/folds.h"
#include "runtime/kernels/cores/support.h"

// With the addresses of the mean and the variance.
static gdbg_status *start_job(const struct core_env *env, const struct batch_norm *norm, struct device_job *job) {
    *job = (struct device_job){
        .dtype = norm->x->dtype,
        .norm = {.channels = norm->channels, norm->inner, norm->outer * norm->inner, norm->epsilon}};
    TRY(ADDRESS(env, norm->mean, job->norm.mean));
    return ADDRESS(env, norm->variance, job->norm.variance);
}

static gdbg_status *launch_into(const struct core_env *env, struct device_job job, enum job_kind kind,
                                const gdbg_tensor *out) {
    job.kind = kind;
    job.count = out->count;
    TRY(ADDRESS(env, out, job.norm.out));
    return device_launch(env->device, &job);
}

static struct shape shape_of(const struct batch_norm *norm) {
    return *SHAPE((int64_t)norm->outer, (int64_t)norm->channels, (int64_t)norm->inner);
}

static gdbg_status *reduce_pixels(const struct core_env *env, const struct batch_norm *norm, enum reduction_kind kind,
                                  gdbg_tensor *out, const gdbg_tensor *images) {
    return reduce_on_device(env, kind, out, images, shape_of(norm), AXIS(0) | AXIS(2));
}

// The same, of a formula over images and, last, a value for each channel.
static gdbg_status *reduce_terms(const struct core_env *env, const struct batch_norm *norm, enum reduction_kind kind,
                                 gdbg_tensor *out, enum map_formula formula, struct map_operands operands) {
    const struct shape whole = shape_of(norm), *shapes[JOB_MOST_OPERANDS] = {&whole, &whole, &whole};
    shapes[operands.count - 1] = SHAPE((int64_t)norm->channels, 1);
    operands.shapes = shapes;
    AUTO(gdbg_tensor) terms = NULL;
    TRY(tensor_new_on(env->device, out->dtype, &whole, &terms));
    TRY(launch_map(env->device, formula, terms, operands));
    return reduce_pixels(env, norm, kind, out, terms);
}

static gdbg_status *measure(const struct core_env *env, const struct batch_norm *norm) {
    TRY(reduce_pixels(env, norm, REDUCE_MEAN, norm->mean, norm->x));
    return reduce_terms(env, norm, REDUCE_MEAN, norm->variance, MAP_SquaredDifference,
                        (struct map_operands){{norm->x, norm->mean}, .count = 2});
}

static gdbg_status *average(const struct core_env *env, const struct batch_norm *norm,
                            const struct running_statistics *running) {
    struct device_job job;
    TRY(start_job(env, norm, &job));
    job.norm.weight = running->weight;
    job.norm.unbiased = running->unbiased;
    if (running->weight != 1) {
        TRY(ADDRESS(env, running->old_mean, job.norm.old_mean));
        TRY(ADDRESS(env, running->old_variance, job.norm.old_variance));
    }
    TRY(ADDRESS(env, running->new_variance, job.norm.out_variance));
    return launch_into(env, job, JOB_RUNNING_STATISTICS, running->new_mean);
}

static gdbg_status *apply(const struct core_env *env, const struct batch_norm *norm, gdbg_tensor *out) {
    struct device_job job;
    TRY(start_job(env, norm, &job));
    TRY(ADDRESS(env, norm->x, job.norm.x));
    if (norm->scale) TRY(ADDRESS(env, norm->scale, job.norm.scale));
    TRY(ADDRESS(env, norm->offset, job.norm.offset));
    return launch_into(env, job, JOB_NORMALISE, out);
}

static gdbg_status *gradient(const struct core_env *env, const struct batch_norm *norm,
                             const struct batch_norm_gradients *gradients) {
    TRY(reduce_pixels(env, norm, REDUCE_SUM, gradients->offset, gradients->dy));
    TRY(reduce_terms(env, norm, REDUCE_SUM, gradients->scale, MAP_CentredProduct,
                     (struct map_operands){{gradients->dy, norm->x, norm->mean}, .count = 3}));
    struct device_job job;
    TRY(start_job(env, norm, &job));
    job.norm.training = gradients->training;
    TRY(ADDRESS(env, gradients->dy, job.norm.dy));
    TRY(ADDRESS(env, norm->x, job.norm.x));
    TRY(ADDRESS(env, norm->scale, job.norm.scale));
    TRY(ADDRESS(env, gradients->offset, job.norm.dy_sum));
    TRY(ADDRESS(env, gradients->scale, job.norm.centred_sum));
    TRY(launch_into(env, job, JOB_NORMALISE_GRAD, gradients->x));
    return launch_into(env, job, JOB_SCALE_GRAD, gradients->scale);
}

const struct batch_norm_steps batch_norm_steps_on_device = {measure, average, apply, gradient};
