// What kernels do on call->device once they have checked their shapes: turn tensors into jobs. Inputs are uploaded if
// they are not there yet, and outputs stay there.
#pragma once

#include "runtime/device/device.h"
#include "runtime/device/jobs.h"
#include "runtime/device/transfer.h"
#include "runtime/kernels/device/table.h"
#include "runtime/kernels/reduce/reduce.h"

// `TRY(ADDRESS(call, tensor, job.in))` points a job's member at a tensor's elements on the device.
#define ADDRESS(call, tensor, pointer) tensor_address(tensor, (call)->device, (void **)&(pointer))

// map.c

// Fills `out`, which has the shape that `count` operands broadcast to, and may be one of them. They count as having
// `shapes`, or if that is NULL as being either scalars or shaped like `out`.
struct map_operands {
    const gdbg_tensor *tensors[JOB_MOST_OPERANDS];
    const struct shape *const *shapes;
    int count;
    double parameter;
};
MUST_USE gdbg_status *launch_map(const struct kernel_call *call, enum map_formula formula, gdbg_tensor *out,
                                 struct map_operands operands);
// Fills output 0 from the inputs, by the formula of the call's row.
MUST_USE gdbg_status *launch_elementwise(const struct kernel_call *call, const struct shape *const *shapes,
                                         double parameter);
MUST_USE gdbg_status *launch_add_n(struct kernel_call *call);

// reduce.c

enum reduction { REDUCE_SUM, REDUCE_MEAN, REDUCE_PRODUCT, REDUCE_MAX, REDUCE_MIN, REDUCE_HALF_SQUARES, REDUCE_NORM };
// Fills `out` from `in`, taken to have `shape`.
MUST_USE gdbg_status *launch_reduction(const struct kernel_call *call, enum reduction reduction, gdbg_tensor *out,
                                       const gdbg_tensor *in, struct shape shape, axis_set axes);

// rows.c

// Fills output 0. Of `gather`, the caller gives the sizes and `count` positions that are on the host.
MUST_USE gdbg_status *launch_gather(const struct kernel_call *call, const gdbg_tensor *params, struct gather_job gather,
                                    size_t count);
MUST_USE gdbg_status *launch_softmax(struct kernel_call *call);
MUST_USE gdbg_status *launch_dense_cross_entropy(struct kernel_call *call);
MUST_USE gdbg_status *launch_sparse_cross_entropy(struct kernel_call *call);

// nn.c

// Fills output 0 from inputs 0 and 1. The product's own addresses are passed over.
struct product;
MUST_USE gdbg_status *launch_product(const struct kernel_call *call, const struct product *product);
// A conv_fn.
struct conv;
MUST_USE gdbg_status *launch_conv(struct kernel_call *call, const struct conv *conv);
MUST_USE gdbg_status *launch_pooling(struct kernel_call *call);

// batch_norm.c

MUST_USE gdbg_status *launch_batch_norm(struct kernel_call *call);
