// Ops that make a tensor out of one or two values.
#pragma once

#include "runtime/kernels/kernel.h"

struct one_hot {
    const int64_t *indices; // one for each element of input 0; one that is not from 0 to below `depth` marks nothing
    int64_t depth;
    int axis; // where the new one goes
    const void *on, *off;
};

MUST_USE gdbg_status *one_hot_output(struct kernel_call *call, const struct one_hot *one_hot);
