// Fused batch normalisation and its gradient on a device.
#include "runtime/kernels/nn/batch_norm.h"
#include "runtime/kernels/device/launch.h"

static struct device_job job_for(const struct kernel_call *call, const struct batch_norm *shapes) {
    const struct batch_norm_params *params = call->params;
    return (struct device_job){
        .dtype = call->in[0]->dtype,
        .norm = {params->training, shapes->channels, shapes->pixels, params->epsilon, params->average_factor}};
}

static gdbg_status *launch_into(const struct kernel_call *call, struct device_job job, enum job_kind kind,
                                const gdbg_tensor *out) {
    job.kind = kind;
    job.count = out->count;
    TRY(ADDRESS(call, out, job.norm.out));
    return device_launch(call->device, &job);
}

static gdbg_status *reduce_pixels(const struct kernel_call *call, const struct batch_norm *shapes,
                                  enum reduction reduction, gdbg_tensor *out, const gdbg_tensor *images) {
    return launch_reduction(call, reduction, out, images, *SHAPE((int64_t)shapes->pixels, (int64_t)shapes->channels),
                            AXIS(0));
}

// The same, of a formula over images and, last, a value for each channel.
static gdbg_status *reduce_terms(const struct kernel_call *call, const struct batch_norm *shapes,
                                 enum reduction reduction, gdbg_tensor *out, enum map_formula formula,
                                 struct map_operands operands) {
    const struct shape *operand_shapes[JOB_MOST_OPERANDS] = {0};
    for (int i = 0; i < operands.count; i++) operand_shapes[i] = &operands.tensors[i]->shape;
    operands.shapes = operand_shapes;
    AUTO(gdbg_tensor) terms = NULL;
    TRY(tensor_new_on(call->device, out->dtype, &call->in[0]->shape, &terms));
    TRY(launch_map(call, formula, terms, operands));
    return reduce_pixels(call, shapes, reduction, out, terms);
}

static gdbg_status *output_statistics(struct kernel_call *call, const struct batch_norm *shapes) {
    for (int slot = OUT_RUNNING_MEAN; slot <= OUT_VARIANCE; slot++)
        TRY(kernel_output(call, slot, &call->in[IN_SCALE]->shape));
    gdbg_tensor *x = call->in[IN_X], *mean = call->out[OUT_MEAN], *variance = call->out[OUT_VARIANCE];
    TRY(reduce_pixels(call, shapes, REDUCE_MEAN, mean, x));
    TRY(reduce_terms(call, shapes, REDUCE_MEAN, variance, MAP_SquaredDifference,
                     (struct map_operands){{x, mean}, .count = 2}));
    struct device_job job = job_for(call, shapes);
    TRY(ADDRESS(call, mean, job.norm.mean));
    TRY(ADDRESS(call, variance, job.norm.variance));
    if (job.norm.weight != 1) {
        TRY(ADDRESS(call, call->in[IN_MEAN], job.norm.old_mean));
        TRY(ADDRESS(call, call->in[IN_VARIANCE], job.norm.old_variance));
    }
    TRY(ADDRESS(call, call->out[OUT_RUNNING_VARIANCE], job.norm.out_variance));
    return launch_into(call, job, JOB_RUNNING_STATISTICS, call->out[OUT_RUNNING_MEAN]);
}

static gdbg_status *normalise(struct kernel_call *call, const void *geometry) {
    TRY(batch_norm_output_statistics(call, geometry, output_statistics));
    struct device_job job = job_for(call, geometry);
    TRY(ADDRESS(call, call->in[IN_X], job.norm.x));
    TRY(ADDRESS(call, call->in[IN_SCALE], job.norm.scale));
    TRY(ADDRESS(call, call->in[IN_OFFSET], job.norm.offset));
    TRY(ADDRESS(call, call->out[OUT_MEAN], job.norm.mean));
    TRY(ADDRESS(call, call->out[OUT_VARIANCE], job.norm.variance));
    TRY(kernel_output_in_place(call, 0, &call->in[IN_X]->shape, 1U << IN_X));
    return launch_into(call, job, JOB_NORMALISE, call->out[0]);
}

static gdbg_status *backpropagate(struct kernel_call *call, const void *geometry) {
    gdbg_tensor *dy = call->in[0], *x = call->in[1], *scale = call->in[2], *mean = call->in[3], *variance = call->in[4];
    TRY(batch_norm_output_zero_gradients(call));
    TRY(kernel_output(call, 0, &dy->shape));
    if (dy->count == 0) return NULL;
    gdbg_tensor *scale_grad = call->out[1], *offset_grad = call->out[2];
    TRY(reduce_pixels(call, geometry, REDUCE_SUM, offset_grad, dy));
    TRY(reduce_terms(call, geometry, REDUCE_SUM, scale_grad, MAP_CENTRED_PRODUCT,
                     (struct map_operands){{dy, x, mean}, .count = 3}));
    struct device_job job = job_for(call, geometry);
    TRY(ADDRESS(call, dy, job.norm.dy));
    TRY(ADDRESS(call, x, job.norm.x));
    TRY(ADDRESS(call, scale, job.norm.scale));
    TRY(ADDRESS(call, mean, job.norm.mean));
    TRY(ADDRESS(call, variance, job.norm.variance));
    TRY(ADDRESS(call, offset_grad, job.norm.dy_sum));
    TRY(ADDRESS(call, scale_grad, job.norm.centred_sum));
    TRY(launch_into(call, job, JOB_NORMALISE_GRAD, call->out[0]));
    return launch_into(call, job, JOB_SCALE_GRAD, scale_grad);
}

gdbg_status *launch_batch_norm(struct kernel_call *call) { return batch_norm_fused(call, normalise, backpropagate); }
