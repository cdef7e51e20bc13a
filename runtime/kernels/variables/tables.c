#include "runtime/kernels/variables/tables.h"

#include "runtime/kernels/registry.h"

const struct kernel_def *const variables_tables[] = {variable_kernels, NULL};
