#include "runtime/kernels/variables/tables.h"

#include "runtime/kernels/registry.h"

const struct kernel_def *const variables_tables[] = {
    variable_kernels,
    variable_update_kernels,
    optimizer_kernels_f32,
    optimizer_kernels_f64,
    optimizer_kernels_c64,
    optimizer_kernels_c128,
    NULL,
};
