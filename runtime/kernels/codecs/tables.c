#include "runtime/kernels/codecs/tables.h"

#include "runtime/kernels/registry.h"

const struct kernel_def *const codecs_tables[] = {picture_kernels, wav_kernels, NULL};
