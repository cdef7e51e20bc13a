#include "runtime/kernels/registry.h"

const struct kernel_def *const queues_tables[] = {NULL};
