#include "runtime/kernels/registry.h"

const struct kernel_def *const linalg_tables[] = {NULL};
