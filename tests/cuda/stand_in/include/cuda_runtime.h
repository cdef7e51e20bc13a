// What a kernel sees. Its threads run one after another, so a warp has just one.
#pragma once

#include <cuda_runtime_api.h>

extern dim3 gridDim, blockDim, blockIdx, threadIdx;
enum { warpSize = 1 };

// NOLINTNEXTLINE(bugprone-reserved-identifier): CUDA's name
#define __shfl_xor_sync(mask, value, distance) (value)
