#pragma once

#include "runtime/kernels/kernel.h"

extern const struct kernel_def variable_kernels[], variable_update_kernels[];
extern const struct kernel_def optimizer_kernels_f32[], optimizer_kernels_f64[], optimizer_kernels_c64[],
    optimizer_kernels_c128[];
