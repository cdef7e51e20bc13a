// Loops for float32 images with their channels first, where each channel of each image is a plane of pixels. A vector
// holds neighbouring pixels of the result. The files that end in _isa.c are compiled for AVX2 and for AVX-512.
#pragma once

#include "runtime/kernels/cores/conv.h"
#include "runtime/kernels/cores/pooling.h"

typedef __typeof__(conv_run) plane_conv_fn;
typedef __typeof__(pooling_run) plane_pooling_fn;

// The fastest loop for a description. NULL if there is none, if it is faster to move the channels last, or if that loop
// cannot take the epilogue.
plane_conv_fn *plane_conv_for(const struct core_env *env, const struct conv *conv);
plane_pooling_fn *plane_pooling_for(const struct core_env *env, const struct pooling *pooling);

// They fill the results. No operand is empty, and all but the first need a stride of 1 or 2 along the width.
struct plane_loops {
    plane_conv_fn *multiply;  // any convolution, as a matrix product
    plane_conv_fn *weigh;     // one with a group for each channel
    plane_conv_fn *weigh_3x3; // the same, for 3x3 windows on two axes that have one stride and no dilation
    plane_pooling_fn *pool;   // any kind but POOL_MAX_FROM_FIRST
};

// Those that this CPU can run, the fastest first; NULL past the last. All give the same bits, but for `multiply`.
const struct plane_loops *plane_loops_usable(size_t index);

MUST_USE plane_conv_fn planes_multiply_avx2, planes_weigh_avx2, planes_weigh_3x3_avx2;
MUST_USE plane_conv_fn planes_multiply_avx512, planes_weigh_avx512, planes_weigh_3x3_avx512;
MUST_USE plane_pooling_fn planes_pool_avx2, planes_pool_avx512;
