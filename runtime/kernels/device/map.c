// Elementwise ops on a device.
#include "runtime/kernels/broadcast.h"
#include "runtime/kernels/device/launch.h"
#include "runtime/tensor/convert.h"

static gdbg_status *line_up(const gdbg_tensor *out, const struct map_operands *operands, struct map_job *map) {
    map->rank = 1;
    map->sizes[0] = out->count;
    for (int i = 0; i < operands->count; i++) map->steps[i][0] = operands->tensors[i]->count == out->count;
    if (!operands->shapes) return NULL;
    struct broadcast plan;
    TRY(broadcast_plan(operands->shapes, operands->count, &plan));
    map->rank = plan.rank;
    for (int axis = 0; axis < plan.rank; axis++) {
        map->sizes[axis] = plan.sizes[axis];
        for (int i = 0; i < operands->count; i++) map->steps[i][axis] = plan.steps[i][axis];
    }
    return NULL;
}

gdbg_status *launch_map(struct device *device, enum map_formula formula, gdbg_tensor *out,
                        struct map_operands operands) {
    if (out->count == 0) return NULL;
    struct device_job job = {JOB_MAP, out->dtype == DT_FLOAT64 ? DT_FLOAT64 : DT_FLOAT32, out->count,
                             .map = {formula, out->dtype, .parameter = operands.parameter, operands.second_parameter}};
    TRY(line_up(out, &operands, &job.map));
    for (int i = 0; i < operands.count; i++) {
        job.map.dtypes[i] = operands.tensors[i]->dtype;
        if (job.map.dtypes[i] == DT_FLOAT64) job.dtype = DT_FLOAT64;
        TRY(tensor_address(operands.tensors[i], device, (void **)&job.map.in[i]));
    }
    TRY(tensor_address(out, device, &job.map.out));
    return device_launch(device, &job);
}

gdbg_status *launch_elementwise(const struct kernel_call *call, const struct shape *const *shapes, double parameter,
                                double second_parameter) {
    struct map_operands operands = {.shapes = shapes, call->in_count, parameter, second_parameter};
    for (int i = 0; i < call->in_count; i++) operands.tensors[i] = call->in[i];
    return launch_map(call->device, call->device_kernel->formula, call->out[0], operands);
}

gdbg_status *launch_add_n(struct kernel_call *call) {
    TRY(kernel_output_in_place(call, 0, &call->in[0]->shape, call->in_count == 2 ? 3 : 0));
    for (int i = 1; i < call->in_count; i++) {
        struct map_operands terms = {{i == 1 ? call->in[0] : call->out[0], call->in[i]}, .count = 2};
        TRY(launch_map(call->device, MAP_AddV2, call->out[0], terms));
    }
    return NULL;
}

// Integers live on the host, so they come down at once, in floats of their size. As on the CPU, the narrow ones are the
// low bits of an int32, and a uint32 is those of an int64.
static gdbg_status *cast_to_integers(struct kernel_call *call) {
    const gdbg_tensor *in = call->in[0];
    TRY(kernel_output(call, 0, &in->shape));
    gdbg_tensor *out = call->out[0];
    enum dtype made = dtype_size(out->dtype) == 8 ? out->dtype : out->dtype == DT_UINT32 ? DT_INT64 : DT_INT32;
    struct device_job job = {JOB_CAST, in->dtype, in->count, .cast.to_dtype = made};
    AUTO(gdbg_tensor) integers = NULL;
    TRY(tensor_new_on(call->device, made == DT_INT32 ? DT_FLOAT32 : DT_FLOAT64, &in->shape, &integers));
    TRY(ADDRESS(call, in, job.cast.from));
    TRY(ADDRESS(call, integers, job.cast.to));
    TRY(device_launch(call->device, &job));
    TRY(tensor_fetch(integers));
    convert_elements(out->data, out->dtype, integers->data, made, out->count);
    return NULL;
}

gdbg_status *launch_cast(struct kernel_call *call) {
    gdbg_tensor *in = call->in[0];
    if (dtype_is_integer(call->out_ports[0].dtype)) return cast_to_integers(call);
    if (dtype_suits_device(in->dtype))
        return transfer_convert(call->device, in, call->out_ports[0].dtype, &call->out[0]);
    TRY(kernel_output(call, 0, &in->shape));
    return launch_map(call->device, MAP_Cast, call->out[0], (struct map_operands){{in}, .count = 1});
}

gdbg_status *launch_uniform(struct device *device, struct philox stream, gdbg_tensor *out) {
    struct device_job job = {JOB_RANDOM, out->dtype, out->count, .random = {stream}};
    TRY(tensor_address(out, device, &job.random.out));
    return device_launch(device, &job);
}
