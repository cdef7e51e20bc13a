#include "runtime/kernels/registry.h"

const struct kernel_def *const random_tables[] = {NULL};
