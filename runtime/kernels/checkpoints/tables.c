#include "runtime/kernels/registry.h"

const struct kernel_def *const checkpoints_tables[] = {NULL};
