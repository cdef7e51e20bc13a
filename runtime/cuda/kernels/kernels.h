// Our own kernels. Each takes a job and does its `count` items, in a grid of any size. An item is the work of one
// thread, or where the name says so of one warp. They are C, which nvcc compiles as CUDA.
#pragma once

#include "runtime/device/jobs.h"

#ifdef __CUDACC__
#define KERNEL_SIGNATURE(name) extern "C" __global__ void name(const __grid_constant__ struct device_job job)
#define HOST_AND_DEVICE __host__ __device__
#else
#define KERNEL_SIGNATURE(name) void name(struct device_job job)
#define HOST_AND_DEVICE
#endif

#define TYPED_KERNEL_SIGNATURES(name) \
    KERNEL_SIGNATURE(name##_f32);     \
    KERNEL_SIGNATURE(name##_f64)

// moves.c
KERNEL_SIGNATURE(copy);
KERNEL_SIGNATURE(gather);
KERNEL_SIGNATURE(cast);

// statistics.c
KERNEL_SIGNATURE(check);
KERNEL_SIGNATURE(measure);

// maps_typed.c
TYPED_KERNEL_SIGNATURES(map);

// rows_typed.c
TYPED_KERNEL_SIGNATURES(fold);
TYPED_KERNEL_SIGNATURES(fold_by_warp);
TYPED_KERNEL_SIGNATURES(softmax_by_warp);

// batch_norm_typed.c
TYPED_KERNEL_SIGNATURES(normalise);
TYPED_KERNEL_SIGNATURES(running_statistics);
TYPED_KERNEL_SIGNATURES(normalise_grad);
TYPED_KERNEL_SIGNATURES(scale_grad);

// windows_typed.c
TYPED_KERNEL_SIGNATURES(pool);
TYPED_KERNEL_SIGNATURES(pool_grad);
TYPED_KERNEL_SIGNATURES(conv);
TYPED_KERNEL_SIGNATURES(conv_images_grad);
TYPED_KERNEL_SIGNATURES(conv_filter_grad_by_warp);

// updates_typed.c
TYPED_KERNEL_SIGNATURES(update);

// Of the dtypes that suit a device.
static inline HOST_AND_DEVICE size_t element_size(enum dtype dtype) {
    return dtype == DT_FLOAT64 ? 8 : dtype == DT_FLOAT32 ? 4 : dtype == DT_BOOL ? 1 : 2;
}
