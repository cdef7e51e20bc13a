// What kernels do on call->device once they have checked their shapes: turn tensors into jobs. Inputs are uploaded if
// they are not there yet, and outputs stay there.
#pragma once

#include "runtime/device/device.h"
#include "runtime/device/jobs.h"
#include "runtime/kernels/device/support.h"
#include "runtime/tensor/transfer.h"

// `TRY(ADDRESS(call, tensor, job.in))` points a job's member at a tensor's elements on the device.
#define ADDRESS(call, tensor, pointer) tensor_address(tensor, (call)->device, (void **)&(pointer))

// map.c

// Fills `out`, which has the shape that `count` operands broadcast to, and may be one of them. They count as having
// `shapes`, or if that is NULL as being either scalars or shaped like `out`. The arithmetic is float32 unless
// one of them is float64, and map_job says which dtypes they may have.
struct map_operands {
    const gdbg_tensor *tensors[JOB_MOST_OPERANDS];
    const struct shape *const *shapes;
    int count;
    double parameter, second_parameter;
};
MUST_USE gdbg_status *launch_map(struct device *device, enum map_formula formula, gdbg_tensor *out,
                                 struct map_operands operands);
// Fills output 0 from the inputs, by the formula of the call's row.
MUST_USE gdbg_status *launch_elementwise(const struct kernel_call *call, const struct shape *const *shapes,
                                         double parameter, double second_parameter);
MUST_USE gdbg_status *launch_add_n(struct kernel_call *call);
MUST_USE gdbg_status *launch_cast(struct kernel_call *call);

// gather.c

// Fills output 0. Of `gather`, the caller gives the sizes and `count` positions that are on the host.
MUST_USE gdbg_status *launch_gather(const struct kernel_call *call, const gdbg_tensor *params, struct gather_job gather,
                                    size_t count);
