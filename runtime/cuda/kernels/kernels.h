// Our own kernels. Each takes a job and does its `count` items, in a grid of any size. An item is the work of one
// thread, or where the name says so of one warp. They are C, which nvcc compiles as CUDA.
//
// What becomes of float32 denormals is settled when a kernel is compiled. So most files are compiled once more, with
// KEEPS_DENORMALS, into kernels whose names end in `_denormal`. A GPU always keeps those of float64.
#pragma once

#include "runtime/device/jobs.h"

#ifdef __CUDACC__
#define KERNEL_SIGNATURE(name) extern "C" __global__ void name(const __grid_constant__ struct device_job job)
#define HOST_AND_DEVICE __host__ __device__
#else
#define KERNEL_SIGNATURE(name) void name(struct device_job job)
#define HOST_AND_DEVICE
#endif

#define TYPED_KERNEL_SIGNATURES(name)      \
    KERNEL_SIGNATURE(name##_f32);          \
    KERNEL_SIGNATURE(name##_f32_denormal); \
    KERNEL_SIGNATURE(name##_f64)

// moves.c
KERNEL_SIGNATURE(copy);
KERNEL_SIGNATURE(gather);

// casts.c
KERNEL_SIGNATURE(cast);
KERNEL_SIGNATURE(cast_denormal);

// statistics.c
KERNEL_SIGNATURE(check);
KERNEL_SIGNATURE(measure);

// maps_typed.c
TYPED_KERNEL_SIGNATURES(map);
TYPED_KERNEL_SIGNATURES(uniform);

// rows_typed.c
TYPED_KERNEL_SIGNATURES(fold);
TYPED_KERNEL_SIGNATURES(fold_by_warp);
TYPED_KERNEL_SIGNATURES(scan);
TYPED_KERNEL_SIGNATURES(search_by_warp);
TYPED_KERNEL_SIGNATURES(softmax_by_warp);

// sort_typed.c
TYPED_KERNEL_SIGNATURES(sort);

// calibration.c and suppression.c, which only ONNX needs
KERNEL_SIGNATURE(calibrate_by_warp_denormal);
KERNEL_SIGNATURE(suppress_by_warp_denormal);

// samples_typed.c
TYPED_KERNEL_SIGNATURES(scatter);
TYPED_KERNEL_SIGNATURES(blend);
TYPED_KERNEL_SIGNATURES(grid);

// layers_typed.c
TYPED_KERNEL_SIGNATURES(layer_norm_by_warp);
TYPED_KERNEL_SIGNATURES(attention_by_warp);
TYPED_KERNEL_SIGNATURES(rotation);
TYPED_KERNEL_SIGNATURES(cell);
TYPED_KERNEL_SIGNATURES(unpack);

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
TYPED_KERNEL_SIGNATURES(conv_filter_grad);

// updates_typed.c, which only TensorFlow needs
KERNEL_SIGNATURE(update_f32);
KERNEL_SIGNATURE(update_f64);

// Of the dtypes that suit a device.
static inline HOST_AND_DEVICE size_t element_size(enum dtype dtype) {
    return dtype == DT_FLOAT64 ? 8 : dtype == DT_FLOAT32 ? 4 : dtype == DT_BOOL ? 1 : 2;
}
