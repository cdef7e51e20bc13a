// Reductions on a device, as passes that each shorten one axis. No two threads add to the same number, so the results
// repeat.
#include "runtime/kernels/cores/folds.h"
#include "runtime/kernels/cores/support.h"

// A piece of a row is shared by a team of threads, and a piece of a column has one.
enum { ROW_CHUNK = 1024, COLUMN_CHUNK = 64 };

static const enum fold_kind first_folds[] = {
    [REDUCE_SUM] = FOLD_SUM,      [REDUCE_MEAN] = FOLD_SUM,        [REDUCE_PRODUCT] = FOLD_PRODUCT,
    [REDUCE_MAX] = FOLD_MAX,      [REDUCE_MIN] = FOLD_MIN,         [REDUCE_HALF_SQUARES] = FOLD_SQUARES,
    [REDUCE_NORM] = FOLD_SQUARES, [REDUCE_SQUARES] = FOLD_SQUARES,
};

// Sets the sizes of the next pass, and makes `shape` that of its result. Returns whether it is the last.
static bool plan_pass(struct shape *shape, axis_set *axes, struct fold_job *fold) {
    merge_axes(shape, axes);
    int axis = longest_axis(shape, *axes);
    struct axis_split split =
        axis < 0 ? (struct axis_split){1, 1, shape_span(shape, 0, shape->rank)} : split_at(shape, axis);
    fold->length = split.length;
    fold->inner = split.inner;
    fold->chunk = split.inner == 1 ? ROW_CHUNK : COLUMN_CHUNK;
    fold->chunks = MAX(CEIL_DIV(split.length, fold->chunk), 1);
    if (axis >= 0) shape->dims[axis] = (int64_t)fold->chunks;
    return longest_axis(shape, *axes) < 0;
}

gdbg_status *reduce_on_device(const struct core_env *env, enum reduction_kind kind, gdbg_tensor *out,
                              const gdbg_tensor *in, struct shape shape, axis_set axes) {
    if (out->count == 0) return NULL;
    size_t terms = in->count / out->count;
    struct device_job job = {JOB_FOLD, in->dtype, .fold = {first_folds[kind], .divisor = 1}};
    TRY(ADDRESS(env, in, job.fold.in));
    AUTO(gdbg_tensor) partial = NULL;
    if (terms == 0) job.fold = (struct fold_job){job.fold.kind, .inner = out->count, .chunks = 1, .divisor = 1};
    while (terms && !plan_pass(&shape, &axes, &job.fold)) {
        AUTO(gdbg_tensor) previous = STEAL(partial);
        TRY(tensor_new_on(env->device, in->dtype, &shape, &partial));
        TRY(ADDRESS(env, partial, job.fold.out));
        job.count = partial->count;
        TRY(device_launch(env->device, &job));
        job.fold.in = job.fold.out;
        if (job.fold.kind == FOLD_SQUARES) job.fold.kind = FOLD_SUM;
    }
    if (kind == REDUCE_MEAN) job.fold.divisor = (double)terms;
    if (kind == REDUCE_HALF_SQUARES) job.fold.divisor = 2;
    job.fold.takes_root = kind == REDUCE_NORM;
    job.count = out->count;
    TRY(ADDRESS(env, out, job.fold.out));
    return device_launch(env->device, &job);
}
