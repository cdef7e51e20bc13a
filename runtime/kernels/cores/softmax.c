#include "runtime/kernels/cores/softmax.h"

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

gdbg_status *softmax_run(const struct core_env *env, const struct softmax *softmax) {
    const gdbg_tensor *logits = softmax->logits;
    if (logits->count == 0) return NULL;
    struct softmax_job job = {softmax->is_log, shape_span(&logits->shape, softmax->first_axis, softmax->end_axis),
                              shape_span(&logits->shape, softmax->end_axis, logits->shape.rank)};
    return run_rows(env, logits->count / job.classes, logits, softmax->out, &job);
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
