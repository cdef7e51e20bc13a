// What a kernel sees.
#pragma once

#include "runtime/threads/float_mode.h"

#include <cuda_runtime_api.h>

// In place of nvcc's --ftz.
#define KERNEL_ENTER_FLOAT_MODE() float_mode_enter(FLUSHES_DENORMALS)

extern dim3 gridDim, blockDim, blockIdx, threadIdx;
enum { warpSize = 32 };

double warp_shuffle_xor(unsigned mask, double value, int distance, int line);
// NOLINTNEXTLINE(bugprone-reserved-identifier): CUDA's name
#define __shfl_xor_sync(mask, value, distance) ((__typeof__(value))warp_shuffle_xor(mask, value, distance, __LINE__))
