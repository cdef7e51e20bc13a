#include "runtime/kernels/cores/layout.h"

#include "runtime/kernels/device/launch.h"

void reordering_free(struct reordering *reordering) {
    for (int i = 0; i < reordering->count; i++) tensor_release(reordering->copies[i]);
}

// The axis that becomes `axis`.
static int source_axis(enum reorder how, int rank, int axis) {
    if (how == REORDER_FILTER) return axis < rank - 2 ? axis + 2 : rank - 1 - axis;
    return axis == 0 ? 0 : axis == rank - 1 ? 1 : axis + 1;
}

static gdbg_status *new_output(struct reordering *reordering, gdbg_tensor *out, const int *permutation,
                               gdbg_tensor **copy) {
    struct shape shape = {.rank = out->shape.rank};
    for (int i = 0; i < shape.rank; i++) shape.dims[i] = out->shape.dims[permutation[i]];
    int64_t steps[MAX_RANK];
    strided_dense_steps(&shape, steps);
    reordering->back.rank = shape.rank;
    for (int i = 0; i < shape.rank; i++)
        reordering->back.axes[permutation[i]] = (struct strided_axis){shape.dims[i], .from_step = steps[i]};
    strided_pack(&reordering->back);
    TRY(tensor_new_for(reordering->env->device, out->dtype, &shape, copy));
    reordering->out = out;
    reordering->out_copy = *copy;
    return NULL;
}

gdbg_status *reordering_swap(struct reordering *reordering, enum reorder how, bool is_output, gdbg_tensor **tensor) {
    if (!*tensor) return NULL;
    const struct core_env *env = reordering->env;
    int permutation[MAX_RANK], rank = (*tensor)->shape.rank;
    for (int i = 0; i < rank; i++) permutation[i] = source_axis(how, rank, i);
    gdbg_tensor *copy = NULL;
    TRY(is_output ? new_output(reordering, *tensor, permutation, &copy)
                  : tensor_transpose_on(env->device, env->pool, *tensor, permutation, &copy));
    *tensor = reordering->copies[reordering->count++] = copy;
    return NULL;
}

gdbg_status *reordering_finish(const struct reordering *reordering) {
    const struct core_env *env = reordering->env;
    gdbg_tensor *out = reordering->out;
    if (!out) return NULL;
    if (env->device) return transfer_box(env->device, out, 0, reordering->out_copy, 0, &reordering->back);
    strided_copy(env->pool, out->data, reordering->out_copy->data, dtype_size(out->dtype), &reordering->back);
    return NULL;
}
