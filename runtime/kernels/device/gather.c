// Gathers on a device, by indices that have been checked on the host.
#include "runtime/kernels/device/launch.h"

gdbg_status *launch_gather(struct device *device, gdbg_tensor *out, const gdbg_tensor *params, struct gather_job gather,
                           size_t count) {
    AUTO(gdbg_tensor) positions = NULL;
    TRY(launch_upload(device, DT_INT64, count, (void **)&gather.positions, &positions));
    TRY(tensor_address(params, device, (void **)&gather.from));
    TRY(tensor_address(out, device, (void **)&gather.to));
    return device_launch(device, &(struct device_job){JOB_GATHER, params->dtype, out->count, .gather = gather});
}

gdbg_status *launch_blend(struct device *device, gdbg_tensor *out, const gdbg_tensor *in, struct blend_job blend) {
    size_t taps = (size_t)blend.starts[blend.resized];
    AUTO(gdbg_tensor) starts = NULL;
    AUTO(gdbg_tensor) sources = NULL;
    AUTO(gdbg_tensor) weights = NULL;
    TRY(launch_upload(device, DT_INT64, blend.resized + 1, (void **)&blend.starts, &starts));
    TRY(launch_upload(device, DT_INT64, taps, (void **)&blend.sources, &sources));
    TRY(launch_upload(device, DT_FLOAT64, taps, (void **)&blend.weights, &weights));
    TRY(tensor_address(in, device, (void **)&blend.in));
    TRY(tensor_address(out, device, &blend.out));
    return device_launch(device, &(struct device_job){JOB_BLEND, in->dtype, out->count, .blend = blend});
}
