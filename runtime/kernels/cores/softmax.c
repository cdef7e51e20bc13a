#include "runtime/kernels/cores/softmax.h"

#include "runtime/kernels/cores/folds.h"
#include "runtime/kernels/cores/support.h"

// On the device if there is one. A NULL tensor is at NULL.
static gdbg_status *locate(const struct core_env *env, const gdbg_tensor *tensor, void *pointer) {
    if (tensor && env->device) return tensor_address(tensor, env->device, pointer);
    *(void **)pointer = tensor ? tensor->data : NULL;
    return NULL;
}

static gdbg_status *run_rows(const struct core_env *env, size_t rows, const gdbg_tensor *logits, const gdbg_tensor *out,
                             struct softmax_job *job) {
    TRY(locate(env, logits, &job->logits));
    TRY(locate(env, out, &job->out));
    if (env->device)
        return device_launch(env->device, &(struct device_job){JOB_SOFTMAX, logits->dtype, rows, .softmax = *job});
    (logits->dtype == DT_FLOAT32 ? softmax_loops_f32 : softmax_loops_f64)(env->pool, rows, job);
    return NULL;
}

// A job gives a row to one small team of threads. A few long rows, as of a vocabulary, would leave most of a device
// idle, so they go through its reductions and formulas.
enum { FEW_ROWS = 1024, LONG_ROW = 4096 };

static gdbg_status *launch_in_steps(const struct core_env *env, const struct softmax *softmax,
                                    const struct softmax_job *job, size_t rows) {
    struct device *device = env->device;
    const gdbg_tensor *logits = softmax->logits;
    gdbg_tensor *out = softmax->out;
    int64_t outer = (int64_t)(rows / job->inner), inner = (int64_t)job->inner;
    const struct shape *shapes[] = {SHAPE(outer, (int64_t)job->classes, inner), SHAPE(outer, 1, inner)};
    AUTO(gdbg_tensor) shifts = NULL;
    AUTO(gdbg_tensor) sums = NULL;
    TRY(tensor_new_on(device, out->dtype, shapes[1], &shifts));
    TRY(tensor_new_on(device, out->dtype, shapes[1], &sums));
    TRY(reduce_on_device(env, REDUCE_MAX, shifts, logits, *shapes[0], AXIS(1)));
    TRY(launch_map(device, MAP_ShiftedExp, out, (struct map_operands){{logits, shifts}, shapes, 2}));
    TRY(reduce_on_device(env, job->is_log ? REDUCE_LOG_SUM : REDUCE_SUM, sums, out, *shapes[0], AXIS(1)));
    if (job->is_log) TRY(launch_map(device, MAP_Sub, out, (struct map_operands){{logits, shifts}, shapes, 2}));
    return launch_map(device, job->is_log ? MAP_Sub : MAP_RealDiv, out, (struct map_operands){{out, sums}, shapes, 2});
}

gdbg_status *softmax_run(const struct core_env *env, const struct softmax *softmax) {
    const gdbg_tensor *logits = softmax->logits;
    if (logits->count == 0) return NULL;
    struct softmax_job job = {softmax->is_log, shape_span(&logits->shape, softmax->first_axis, softmax->end_axis),
                              shape_span(&logits->shape, softmax->end_axis, logits->shape.rank)};
    size_t rows = logits->count / job.classes;
    if (env->device && rows < FEW_ROWS && job.classes >= LONG_ROW) return launch_in_steps(env, softmax, &job, rows);
    return run_rows(env, rows, logits, softmax->out, &job);
}

gdbg_status *cross_entropy_run(const struct core_env *env, const struct cross_entropy *entropy) {
    size_t rows = entropy->losses->count;
    if (rows == 0) return NULL;
    struct softmax_job job = {
        .classes = (size_t)entropy->logits->shape.dims[1], .inner = 1, .indices = entropy->indices};
    AUTO(gdbg_tensor) indices = NULL;
    if (env->device && entropy->indices) {
        TRY(tensor_from(DT_INT64, SHAPE((int64_t)rows), entropy->indices, &indices));
        TRY(ADDRESS(env, indices, job.indices));
    }
    TRY(locate(env, entropy->weights, &job.weights));
    TRY(locate(env, entropy->losses, &job.losses));
    return run_rows(env, rows, entropy->logits, entropy->gradient, &job);
}
