// AddN and BiasAdd, given the row_loop that adds.
#pragma once

#include "runtime/kernels/kernel.h"

MUST_USE gdbg_status *add_n_compute(struct kernel_call *call);
MUST_USE gdbg_status *bias_add_prepare(struct kernel_setup *setup);
MUST_USE gdbg_status *bias_add_compute(struct kernel_call *call);
