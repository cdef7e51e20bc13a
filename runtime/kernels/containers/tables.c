#include "runtime/kernels/registry.h"

const struct kernel_def *const containers_tables[] = {NULL};
