// Reductions on a device, as passes that each shorten one axis. No two threads add to the same number, so the results
// repeat.
#include "runtime/kernels/cores/reduction.h"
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

static gdbg_status *fold_axes(const struct core_env *env, enum reduction_kind kind, gdbg_tensor *out,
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

static gdbg_status *apply(const struct core_env *env, enum map_formula formula, gdbg_tensor *out,
                          const gdbg_tensor *in) {
    return launch_map(env->device, formula, out, (struct map_operands){{in}, .count = 1});
}

// The terms are shifted by the greatest of them, so that none overflows.
static gdbg_status *log_sum_exp(const struct core_env *env, gdbg_tensor *out, const gdbg_tensor *in, struct shape shape,
                                axis_set axes) {
    struct shape kept;
    reduced_shape(&shape, axes, true, &kept);
    AUTO(gdbg_tensor) greatest = NULL;
    AUTO(gdbg_tensor) terms = NULL;
    TRY(tensor_new_on(env->device, in->dtype, &kept, &greatest));
    TRY(tensor_new_on(env->device, in->dtype, &shape, &terms));
    TRY(fold_axes(env, REDUCE_MAX, greatest, in, shape, axes));
    const struct shape *shapes[] = {&shape, &kept};
    TRY(launch_map(env->device, MAP_ShiftedExp, terms, (struct map_operands){{in, greatest}, shapes, 2}));
    TRY(fold_axes(env, REDUCE_SUM, out, terms, shape, axes));
    return launch_map(env->device, MAP_UnshiftedLog, out, (struct map_operands){{out, greatest}, .count = 2});
}

gdbg_status *reduce_on_device(const struct core_env *env, enum reduction_kind kind, gdbg_tensor *out,
                              const gdbg_tensor *in, struct shape shape, axis_set axes) {
    AUTO(gdbg_tensor) wide = NULL;
    AUTO(gdbg_tensor) between = NULL;
    if (dtype_size(in->dtype) == 2) {
        TRY(transfer_convert(env->device, (gdbg_tensor *)in, DT_FLOAT32, &wide));
        TRY(tensor_new_on(env->device, DT_FLOAT32, &out->shape, &between));
        TRY(reduce_on_device(env, kind, between, wide, shape, axes));
        return apply(env, MAP_Cast, out, between);
    }
    switch (kind) {
    case REDUCE_LOG_SUM_EXP: return log_sum_exp(env, out, in, shape, axes);
    case REDUCE_LOG_SUM: TRY(fold_axes(env, REDUCE_SUM, out, in, shape, axes)); return apply(env, MAP_Log, out, out);
    case REDUCE_MAGNITUDES:
        TRY(tensor_new_on(env->device, in->dtype, &shape, &between));
        TRY(apply(env, MAP_Abs, between, in));
        return fold_axes(env, REDUCE_SUM, out, between, shape, axes);
    default: return fold_axes(env, kind, out, in, shape, axes);
    }
}
