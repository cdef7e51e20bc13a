#include "runtime/kernels/registry.h"

const struct kernel_def *const codecs_tables[] = {NULL};
