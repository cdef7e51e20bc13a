// All that the plug-in keeps for one GPU, and the ways to put work on it. The GPU must be the thread's current one.
#pragma once

#include "runtime/cuda/allocator.h"
#include "runtime/cuda/context.h"
#include "runtime/cuda/uploader.h"
#include "runtime/device/jobs.h"

struct device_stream {
    int ordinal, processors, warp_size;
    int capability; // 75 for 7.5
    CUcontext context;
    cudaStream_t queue;
    struct allocator allocator;
    struct uploader uploader;

    // Each is slow to start, so it is made when it is first needed.
    cublasHandle_t cublas;
    cudnnHandle_t cudnn;
    void *conv_plans; // a tree of <search.h>
    size_t conv_plan_count;
};

// Runs a job on one of our own kernels.
MUST_USE const struct device_fault *stream_run_kernel(struct device_stream *stream, const struct device_job *job);
// JOB_PRODUCT, by cuBLAS.
MUST_USE const struct device_fault *stream_multiply(struct device_stream *stream, const struct device_job *job);
// JOB_CONV, by whichever suits it best.
MUST_USE const struct device_fault *stream_convolve(struct device_stream *stream, const struct device_job *job);

// Runs a job of 16-bit floats as one of float32. The arrays are members of `job`, which this spoils.
typedef const struct device_fault *job_runner(struct device_stream *stream, const struct device_job *job);
struct job_array {
    void **address;
    size_t count;
    bool is_written; // at most one is
};
MUST_USE const struct device_fault *stream_run_widened(struct device_stream *stream, job_runner *run,
                                                       struct device_job *job, const struct job_array *arrays,
                                                       size_t count);

// Tensor cores have taken bfloat16 since capability 8.0. Before that, the libraries may refuse it.
static inline bool stream_suits_libraries(const struct device_stream *stream, enum dtype dtype) {
    return dtype != DT_BFLOAT16 || stream->capability >= 80;
}

// The libraries compute `one * result + zero * out`, and take those two by address.
static inline const void *scalar_one(bool is_wide) {
    static const float narrow = 1;
    static const double wide = 1;
    return is_wide ? (const void *)&wide : &narrow;
}
static inline const void *scalar_zero(void) {
    static const double zero = 0; // as a float too
    return &zero;
}
