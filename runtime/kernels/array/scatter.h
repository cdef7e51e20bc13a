// Combining updates into the parts of a tensor that indices name. Planning makes every check and changes nothing;
// applying cannot fail on the CPU.
#pragma once

#include "runtime/kernels/combine.h"
#include "runtime/kernels/kernel.h"

// It points into the call's scratch space and into the updates.
struct scatter {
    enum combine how;
    const int64_t *positions; // the target's row for each update, or -1 for none
    size_t count, row;        // updates, and the elements of each
    const char *updates;
    size_t update_step;        // in bytes
    const gdbg_tensor *source; // of the updates, for scatter_run
};

// Each index names a row along the target's first axis. `updates` has a row for each index, or is a scalar.
MUST_USE gdbg_status *scatter_plan_rows(struct kernel_call *call, const struct shape *target,
                                        const gdbg_tensor *indices, const gdbg_tensor *updates, enum combine how,
                                        struct scatter *out);

// The last axis of `indices` holds coordinates into the target's first axes; in a vector, each element is one
// coordinate. With `skip_bad`, updates that are out of bounds are dropped.
MUST_USE gdbg_status *scatter_plan_nd(struct kernel_call *call, const struct shape *target, const gdbg_tensor *indices,
                                      const gdbg_tensor *updates, enum combine how, bool skip_bad, struct scatter *out);

// Applies the updates in order. `target` has their dtype and is the caller's to change, and to seal afterwards.
void scatter_apply(const struct scatter *scatter, gdbg_tensor *target);
// The same, on the call's device if it has one.
MUST_USE gdbg_status *scatter_run(const struct kernel_call *call, const struct scatter *scatter, gdbg_tensor *target);
