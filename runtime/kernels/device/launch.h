// What kernels do on call->device once they have checked their shapes: turn tensors into jobs. Inputs are uploaded if
// they are not there yet, and outputs stay there.
#pragma once

#include "runtime/device/device.h"
#include "runtime/device/jobs.h"
#include "runtime/kernels/device/support.h"
#include "runtime/tensor/transfer.h"

// `TRY(ADDRESS(call, tensor, job.in))` points a job's member at a tensor's elements on the device.
#define ADDRESS(call, tensor, pointer) tensor_address(tensor, (call)->device, (void **)&(pointer))

// operands.c

// As tensor_new and tensor_convert: on the device if there is one and the dtypes suit it, and otherwise on the host.
MUST_USE gdbg_status *tensor_new_for(struct device *device, enum dtype dtype, const struct shape *shape,
                                     gdbg_tensor **out);
MUST_USE gdbg_status *tensor_convert_for(struct device *device, gdbg_tensor *tensor, enum dtype dtype,
                                         gdbg_tensor **out);

// As ADDRESS, but `first` elements further on, and NULL for a NULL tensor.
#define ADDRESS_AT(call, tensor, first, pointer) launch_address((call)->device, tensor, first, (void **)&(pointer))
MUST_USE gdbg_status *launch_address(struct device *device, const gdbg_tensor *tensor, size_t first, void **out);

// `TRY(UPLOAD(call, DT_INT64, count, job.rows, &copy))` points a job's member, which points at an array on the host, at
// a copy on the device. That lasts as long as the tensor `copy`.
#define UPLOAD(call, dtype, count, pointer, copy) launch_upload((call)->device, dtype, count, (void **)&(pointer), copy)
MUST_USE gdbg_status *launch_upload(struct device *device, enum dtype dtype, size_t count, void **pointer,
                                    gdbg_tensor **copy);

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
// Fills `out` with the numbers from 0 to 1 that the CPU makes of the stream.
MUST_USE gdbg_status *launch_uniform(struct device *device, struct philox stream, gdbg_tensor *out);

// gather.c

// Of `gather`, the caller gives the sizes and `count` positions that are on the host.
MUST_USE gdbg_status *launch_gather(struct device *device, gdbg_tensor *out, const gdbg_tensor *params,
                                    struct gather_job gather, size_t count);
// Of `blend`, the caller gives the sizes, and the taps on the host.
MUST_USE gdbg_status *launch_blend(struct device *device, gdbg_tensor *out, const gdbg_tensor *in,
                                   struct blend_job blend);

// scatter.c

// Row sources[i] of an operand, or row i if that is NULL, updates row targets[i] of a result, unless that is negative.
// Both arrays are on the host. A row that is named twice gets its updates in order, so the bits are the CPU's.
struct row_routes {
    const int64_t *targets, *sources;
    size_t count, row;
};
// Sets the job's count and `groups`, which is a member of it, and launches it.
MUST_USE gdbg_status *launch_by_rows(struct device *device, struct row_routes routes, struct device_job *job,
                                     struct row_groups *groups);
// Of `scatter`, the caller gives all but the arrays.
MUST_USE gdbg_status *launch_scatter(struct device *device, gdbg_tensor *out, const gdbg_tensor *in,
                                     struct row_routes routes, struct scatter_job scatter);
