#include "runtime/kernels/random/stream.h"
#include "runtime/kernels/registry.h"

const struct kernel_def *const random_tables[] = {stream_kernels, distribution_kernels, sampling_kernels,
                                                  candidate_kernels, NULL};
