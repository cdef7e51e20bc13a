// Gathers on a device, by indices that have been checked on the host.
#include "runtime/kernels/device/launch.h"

gdbg_status *launch_gather(const struct kernel_call *call, const gdbg_tensor *params, struct gather_job gather,
                           size_t count) {
    AUTO(gdbg_tensor) positions = NULL;
    TRY(tensor_from(DT_INT64, SHAPE((int64_t)count), gather.positions, &positions));
    TRY(ADDRESS(call, positions, gather.positions));
    TRY(ADDRESS(call, params, gather.from));
    TRY(ADDRESS(call, call->out[0], gather.to));
    return device_launch(call->device,
                         &(struct device_job){JOB_GATHER, params->dtype, call->out[0]->count, .gather = gather});
}
