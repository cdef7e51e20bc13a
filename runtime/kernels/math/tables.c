#include "runtime/kernels/registry.h"

const struct kernel_def *const math_tables[] = {NULL};
