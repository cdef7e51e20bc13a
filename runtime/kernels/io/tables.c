#include "runtime/kernels/registry.h"

const struct kernel_def *const io_tables[] = {NULL};
