// The ops that run on a device. Each keeps its CPU row's `prepare` and nearly always its `compute`, which checks the
// shapes and then, seeing call->device, hands the arithmetic to a core or to a function of launch.h.
#pragma once

#include "runtime/kernels/registry.h"

struct device_kernel {
    const char *op;
    bool (*suits)(const struct node *node, struct kernel_choice choice);
    int variant;                                       // the formula of an elementwise op
    gdbg_status *(*compute)(struct kernel_call *call); // in place of the CPU's; may be NULL
};

// NULL if the node must run on the CPU. `choice` is what it would run there.
const struct device_kernel *device_kernel_for(const struct node *node, struct kernel_choice choice);
