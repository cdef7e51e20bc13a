#include "runtime/kernels/registry.h"

const struct kernel_def *const array_tables[] = {NULL};
