// For the files that define kernels.
#pragma once

#include "runtime/cuda/kernels/kernels.h"
#include "runtime/elements/half.h"

#include <cuda_runtime.h>

// nvcc has a flag for what becomes of denormals. The stand-in's compiler has none, so its header defines this.
#ifndef KERNEL_ENTER_FLOAT_MODE
#define KERNEL_ENTER_FLOAT_MODE() (void)0
#endif

#ifdef KEEPS_DENORMALS
#define BUILD_OF(name) name##_denormal
#else
#define BUILD_OF(name) name
#endif

// A kernel that calls `work(job, item)` for each item, on `team` threads.
#define DEFINE_KERNEL(name, work, team)                                                        \
    KERNEL_SIGNATURE(BUILD_OF(name)) {                                                         \
        if (job.only_if_nan && !job.only_if_nan->nan) return;                                  \
        KERNEL_ENTER_FLOAT_MODE();                                                             \
        size_t thread = (size_t)blockIdx.x * blockDim.x + threadIdx.x;                         \
        size_t teams = (size_t)gridDim.x * (blockDim.x / (team));                              \
        for (size_t item = thread / (team); item < job.count; item += teams) work(&job, item); \
    }

// This thread's place in its warp.
FORMULA size_t lane(void) { return threadIdx.x % warpSize; }

// Combines the `value` of a warp's threads, in a fixed order, and leaves the same result with each.
#define ACROSS_WARP(value, combine)                                 \
    for (int distance = warpSize / 2; distance; distance /= 2) {    \
        elem other = __shfl_xor_sync(0xffffffffU, value, distance); \
        (value) = (combine);                                        \
    }

// An element of any dtype that suits a device but float64.
FORMULA float load_narrow(const void *elements, enum dtype dtype, size_t index) {
    switch (dtype) {
    case DT_BOOL: return ((const uint8_t *)elements)[index];
    case DT_FLOAT16: return float16_widen(((const uint16_t *)elements)[index]);
    case DT_BFLOAT16: return bfloat16_widen(((const uint16_t *)elements)[index]);
    default: return ((const float *)elements)[index];
    }
}
