// Ops that reorder or repeat a tensor's elements along its axes.
#pragma once

#include "runtime/kernels/kernel.h"

// Output 0 is input 0, repeated along each of its axes as often as `multiples` says.
MUST_USE gdbg_status *tile_output(struct kernel_call *call, const int64_t *multiples);

// The params of ReverseSequence.
struct sequence_axes {
    int64_t batch, sequence;
};
