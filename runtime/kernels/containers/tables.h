#pragma once

#include "runtime/kernels/kernel.h"

extern const struct kernel_def branch_kernels[], list_kernels[], logging_kernels[], stack_kernels[],
    tensor_array_kernels[], variant_kernels[];
