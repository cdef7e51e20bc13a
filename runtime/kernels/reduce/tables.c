#include "runtime/kernels/registry.h"

const struct kernel_def *const reduce_tables[] = {NULL};
