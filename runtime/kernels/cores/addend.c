#include "runtime/kernels/cores/addend.h"

#include "runtime/kernels/broadcast.h"
#include "runtime/kernels/cores/support.h"

// Adding -0 changes nothing, not even the sign of a zero.
static gdbg_status *launch_scaling(struct device *device, gdbg_tensor *out, const gdbg_tensor *in, double factor) {
    return launch_map(device, MAP_Affine, out, (struct map_operands){{in}, .count = 1, factor, -0.0});
}

static gdbg_status *launch(struct device *device, const struct addend *addend, const struct shape *const *shapes) {
    gdbg_tensor *out = addend->out;
    if (addend->alpha != 1) TRY(launch_scaling(device, out, out, addend->alpha));
    if (!addend->values) return NULL;
    AUTO(gdbg_tensor) scaled = NULL;
    if (addend->beta != 1) {
        TRY(tensor_new_on(device, out->dtype, shapes[1], &scaled));
        TRY(launch_scaling(device, scaled, addend->values, addend->beta));
    }
    return launch_map(device, MAP_AddV2, out,
                      (struct map_operands){{out, scaled ? scaled : addend->values}, shapes, 2});
}

struct addition {
    const struct addend *addend;
    struct broadcast plan;
};

static void add_rows(void *context, struct tile tile) {
    static addend_row_fn *const loops[DT_COUNT] = {[DT_FLOAT32] = addend_row_f32,
                                                   [DT_FLOAT64] = addend_row_f64,
                                                   [DT_INT32] = addend_row_i32,
                                                   [DT_INT64] = addend_row_i64,
                                                   [DT_UINT64] = addend_row_i64};
    const struct addition *job = context;
    const struct addend *addend = job->addend;
    const size_t *sizes = job->plan.sizes, *steps = job->plan.steps[1];
    for (size_t row = tile.begin; row < tile.end; row++) {
        size_t first = 0, rest = row;
        for (int axis = 1; axis < job->plan.rank; rest /= sizes[axis++]) first += rest % sizes[axis] * steps[axis];
        loops[addend->out->dtype](tensor_element(addend->out, row * sizes[0]),
                                  addend->values ? tensor_element(addend->values, first) : NULL, steps[0], sizes[0],
                                  addend->alpha, addend->beta);
    }
}

gdbg_status *addend_run(const struct core_env *env, const struct addend *addend) {
    const gdbg_tensor *out = addend->out;
    if (out->count == 0 || (!addend->values && addend->alpha == 1)) return NULL;
    const struct shape *shapes[] = {&out->shape, &out->shape};
    if (addend->values) shapes[1] = addend->shape ? addend->shape : &addend->values->shape;
    if (env->device) return launch(env->device, addend, shapes);
    struct addition job = {addend};
    TRY(broadcast_plan(shapes, 2, &job.plan));
    parallel_for(env->pool, out->count / job.plan.sizes[0], parallel_grain(job.plan.sizes[0]), add_rows, &job);
    return NULL;
}
