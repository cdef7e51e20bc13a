#include "runtime/kernels/registry.h"

const struct kernel_def *const image_tables[] = {NULL};
