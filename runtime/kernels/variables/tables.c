#include "runtime/kernels/registry.h"

const struct kernel_def *const variables_tables[] = {NULL};
