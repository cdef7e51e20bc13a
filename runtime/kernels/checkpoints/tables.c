#include "runtime/kernels/checkpoints/tables.h"

#include "runtime/kernels/registry.h"

const struct kernel_def *const checkpoints_tables[] = {checkpoint_kernels, NULL};
