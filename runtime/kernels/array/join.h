// Joining tensors, for ops that first work on the parts.
#pragma once

#include "runtime/kernels/kernel.h"

// Checks the shapes of one or more sealed parts, and makes output 0 of them. Input `axis_input` holds the axis.
MUST_USE gdbg_status *join_along_input(struct kernel_call *call, gdbg_tensor *const *parts, int count, int axis_input);
