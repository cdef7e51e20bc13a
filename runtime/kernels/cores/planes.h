// Loops for float32 images with their channels first, where each channel of each image is a plane of pixels. A vector
// holds neighbouring pixels of the result. The files that end in _isa.c are compiled for AVX2 and for AVX-512.
#pragma once

#include "runtime/kernels/cores/conv.h"
#include "runtime/kernels/cores/pooling.h"

// No operand is empty, and the windows are ones that plane_loops_for takes.
struct plane_loops {
    // The results of any convolution, as a matrix product.
    gdbg_status *(*multiply)(const struct core_env *env, const struct conv *conv);
    // The results of one with a group for each channel.
    gdbg_status *(*weigh)(const struct core_env *env, const struct conv *conv);
    // Any kind but POOL_MAX_FROM_FIRST.
    gdbg_status *(*pool)(const struct core_env *env, const struct pooling *pooling);
};

// Those that this CPU can run, the fastest first; NULL past the last. All give the same bits.
const struct plane_loops *plane_loops_usable(size_t index);

// The fastest, or NULL if there are none for this case.
const struct plane_loops *plane_loops_for(const struct core_env *env, const struct windows *windows, enum dtype dtype);

MUST_USE __typeof__(conv_run) planes_multiply_avx2, planes_multiply_avx512, planes_weigh_avx2, planes_weigh_avx512;
MUST_USE __typeof__(pooling_run) planes_pool_avx2, planes_pool_avx512;
