#include "runtime/kernels/registry.h"

const struct kernel_def *const nn_tables[] = {NULL};
